# The encoders `path_time` and `grid` start from these values.
/**:
  ros__parameters:
    curriculum:
      episodes: 1000
    memory:
      precision: float32
    learner:
      hidden: [128, 128]
      dropout: 0.25
      learning_rate: 2e-4
      sparsity: 0.05
      consistency: 1.0
    driver:
      exploration: 0.1
    evaluation:
      interim_episodes: 50
    gate:
      crash_weight: 2.0
    sim:
      derive: false
