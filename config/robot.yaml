# Gymnasium tasks and other robots start from these values.
/**:
  ros__parameters:
    curriculum:
      episodes: 1000
    memory:
      precision: float32
      buckets: false
    learner:
      hidden: [128, 128]
    driver:
      exploration: 0.1
    evaluation:
      interim_episodes: 50
    sim:
      derive: false
