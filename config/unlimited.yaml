# The paper's upper bound: a FIFO that no built-in run fills.
# Transitions take RAM only once they are written.
/**:
  ros__parameters:
    memory:
      strategy: distribution
      fifo: 1000000
      episodic: 0
