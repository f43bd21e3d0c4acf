# The paper's learner, with its 1,000 slots as a plain FIFO, which forgets.
/**:
  ros__parameters:
    curriculum:
      episodes: 1000
      tasks: [forward, challenge, left2, left, right]
    driver:
      encoder: path_time
      exploration: 0.1
    memory:
      strategy: distribution
      precision: float32
      episodic_share: 0.5
      buckets: true
      fifo: 1000
      episodic: 0
    learner:
      hidden: [128, 128]
      dropout: 0.1
      learning_rate: 5e-4
      batch_size: 60
      n_step: 3
      updates_per_transition: 0.125
      warm_up: 100
      average: 0
      sparsity: 0
      consistency: 0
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
