experiment:
  seeds: [0, 1]
  digits: small
memory:
  episodic: 100
learner:
  hidden: [100]
evaluation:
  every: 100
