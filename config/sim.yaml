# The default run: five intersections in turn, from a memory of 1,000 experiences.
# A ROS parameter file, which `--config` reads too. docs/settings.md lists every setting.
/**:
  ros__parameters:
    seed: 0
    curriculum:
      tasks: [forward, challenge, left2, left, right]
      episodes: 1000
