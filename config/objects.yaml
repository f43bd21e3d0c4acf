# The `objects` encoder with its learner. Its policy decides once, at the stop line.
/**:
  ros__parameters:
    curriculum:
      episodes: 500
    driver:
      encoder: objects
    memory:
      strategy: stratified
      precision: uint8
      episodic_share: 0.75
    learner:
      hidden: [64, 64]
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
      interim_episodes: 20
    sim:
      timeout: 20
