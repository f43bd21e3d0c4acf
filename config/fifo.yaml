# The same 1,000 slots as a plain FIFO, which forgets, and the paper's learner.
/**:
  ros__parameters:
    memory:
      strategy: distribution
      fifo: 1000
      episodic: 0
