# The paper's method, with a plain learner. Every strategy but `stratified` starts from dense.yaml
# or robot.yaml, and these values, unless `driver.encoder=objects` is given.
/**:
  ros__parameters:
    curriculum:
      tasks: [forward, challenge, left2, left, right]
    driver:
      encoder: path_time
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
