# Five tasks of two digits and one head, as in Buzzega et al. (2020): one epoch of plain SGD,
# ten new digits at a time. A batch has 10 transitions of the FIFO, and 128 of the long-term store.
experiment:
  methods: [joint, fifo, distribution, coverage, surprise]
  tuning: [coverage memory.coverage_distance=10, surprise memory.episodic_share=0.5]
  digits: mnist
  unlimited_rows: 60000
memory:
  fifo: 10
  episodic: 500
  episodic_share: 0.9275
learner:
  hidden: [100, 100]
  dropout: 0
  learning_rate: 0.1
  batch_size: 138
evaluation:
  every: 3000
