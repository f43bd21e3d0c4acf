# The paper's method, with a plain learner. Every strategy but `stratified` starts from these values.
/**:
  ros__parameters:
    memory:
      strategy: distribution
      episodic_share: 0.5
    learner:
      dropout: 0.1
      learning_rate: 5e-4
      n_step: 3
      average: 0
      sparsity: 0
      consistency: 0
