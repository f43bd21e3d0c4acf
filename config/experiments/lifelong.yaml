# Beyond the paper: our default method, beside an unlimited FIFO with the same learner.
experiment:
  methods: [stratified, unlimited]
  tuning: [stratified memory.episodic=859]  # With its counts, that is the bytes of 900 plain transitions.
curriculum:
  episodes: 4000
memory:
  episodic_share: 0.75
learner:
  dropout: 0.25
  learning_rate: 2e-4
  n_step: 1
  average: 500
  sparsity: 0.05
  consistency: 1
evaluation:
  every: 0
  interim_episodes: 0
