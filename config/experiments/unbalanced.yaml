# A short task, and then a long one.
experiment:
  methods: [distribution, coverage]
curriculum:
  tasks: [right, challenge]
  episodes: [2000, 25000]
