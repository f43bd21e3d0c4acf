# The four strategies in 1,000 slots, beside both bounds.
experiment:
  methods: [unlimited, fifo, distribution, coverage, surprise, reward]
  tuning: [reward memory.episodic_share=0.25]
