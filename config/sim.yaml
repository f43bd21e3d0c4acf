# The default run: ten kinds of junction in turn, from a memory of 2 MB.
# A ROS parameter file, which `--config` reads too. docs/settings.md lists every setting.
/**:
  ros__parameters:
    seed: 0
    # curriculum:
    #   tasks: [forward, roundabout, crosswalk]
    #   episodes: 100
