# Gymnasium tasks and other robots start from these values.
/**:
  ros__parameters:
    curriculum:
      episodes: 1000
    driver:
      encoder: objects  # Unused, but stored runs have it, and a merge compares it.
      exploration: 0.1
    memory:
      strategy: stratified
      precision: float32
      episodic_share: 0.75
      buckets: false
    learner:
      hidden: [128, 128]
      dropout: 0.1
      learning_rate: 7e-4
      batch_size: 60
      n_step: 1
      updates_per_transition: 0.125
      warm_up: 100
      average: 500
      sparsity: 0.02
      consistency: 0
      weight_decay: 0
      export_every: 25
      max_backlog: 1000
    evaluation:
      episodes: 200
      interim_episodes: 50
    sim:
      timeout: 20
      derive: false
