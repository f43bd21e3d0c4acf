experiment:
  seeds: [0, 1]
  unlimited_rows: 20000
curriculum:
  episodes: 4
memory:
  fifo: 10
  episodic: 40
evaluation:
  episodes: 4
  every: 2
  interim_episodes: 2
