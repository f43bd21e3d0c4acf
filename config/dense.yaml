# The `path_time` encoder with its learner, which also suits driver.encoder=grid.
/**:
  ros__parameters:
    curriculum:
      episodes: 1000
    driver:
      encoder: path_time
      exploration: 0.1
    memory:
      strategy: stratified
      precision: float32
      episodic_share: 0.75
      buckets: true
    learner:
      hidden: [128, 128]
      dropout: 0.25
      learning_rate: 2e-4
      batch_size: 60
      n_step: 1
      updates_per_transition: 0.125
      warm_up: 100
      average: 500
      sparsity: 0.05
      consistency: 1.0
      weight_decay: 0
      export_every: 25
      max_backlog: 1000
    evaluation:
      episodes: 200
      interim_episodes: 50
    gate:
      crash_weight: 2.0
    sim:
      timeout: 20
      derive: false
