# Where the kept states lie. It shares its runs with `strategies`.
experiment:
  methods: [unlimited, distribution, coverage, surprise, reward]
  tuning: [reward memory.episodic_share=0.25]
  seeds: [0]
  embed: true
