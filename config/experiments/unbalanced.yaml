# A short task, and then a long one.
experiment:
  methods: [distribution, coverage]
  tuning: [coverage memory.coverage_distance=2.5]
curriculum:
  tasks: [right, challenge]
  episodes: [2000, 25000]
