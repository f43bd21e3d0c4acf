experiment:
  seeds: [0, 1]
  unlimited_rows: 20000
curriculum:
  tasks: [left, right]
  episodes: 30
memory:
  fifo: 10
  episodic: 40
evaluation:
  episodes: 4
  every: 15
  interim_episodes: 2
