experiment:
  seeds: [0, 1]
  tuning: ""
  digits: small
memory:
  episodic: 100
learner:
  hidden: [100]
evaluation:
  every: 100
