# The four strategies in 1,000 slots, beside both bounds.
experiment:
  methods: [unlimited, fifo, distribution, coverage, surprise, reward]
  tuning: [coverage memory.coverage_distance=2.5, reward memory.episodic_share=0.25]
