# The same 1,000 slots as a plain FIFO, which forgets.
/**:
  ros__parameters:
    memory:
      fifo: 1000
      episodic: 0
