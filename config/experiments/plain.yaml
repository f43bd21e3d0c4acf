# The plain learner that every experiment starts from. It names each setting that decides a
# result, so that no change of the defaults moves an experiment.
curriculum:
  tasks: [forward, challenge, left2, left, right]
  episodes: 10000
  transitions: ""
memory:
  strategy: distribution
  fifo: 100
  episodic: 900
  budget: 0
  precision: float32
  episodic_share: 0.5
  buckets: true
  coverage_distance: 0
  coverage_group: 1000
  unfinished_rows: 1000
  unfinished_seconds: 120
learner:
  hidden: [128, 128]
  dropout: 0.1
  learning_rate: 5e-4
  batch_size: 60
  discount: 0.99
  n_step: 3
  updates_per_transition: 0.125
  guard: 0
  warm_up: 100
  target_every: 200
  average: 0
  sparsity: 0
  consistency: 0
  weight_decay: 0
  moments_per_second: 12
  export_every: 25
  max_backlog: 1000
  device: cpu
  threads: 1
driver:
  encoder: path_time
  max_risk: 0.02
  exploration: 0.1
  shield: false
  shield_gap: 0
reward:
  success: 1
  collision: -1
  step: -0.01
sim:
  timeout: 20
  approach: 0
  run_on: 60
  derive: false
vehicle:
  length: 5
  width: 1.8
  acceleration: auto
  go_speed: auto
  deceleration: 3
  jerk: 0
  delay: 0
  lateral_acceleration: auto
  crossing_length: 30
evaluation:
  episodes: 1000
  every: 2500
  inherited_tasks: ""
  interim_episodes: 100
