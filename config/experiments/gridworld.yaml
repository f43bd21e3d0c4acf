# Four rooms. A task is the room that holds the goal.
experiment:
  methods: [unlimited, fifo, distribution, coverage, surprise, reward]
curriculum:
  tasks: [north_east, south_west, south_east]
  transitions: 60000
learner:
  discount: 0.95
driver:
  exploration: 0.2
evaluation:
  episodes: 500
  every: 15000
  interim_episodes: 50
