# Four rooms. A task is the room that holds the goal.
experiment:
  methods: [unlimited, fifo, distribution, coverage, surprise, reward]
  tuning: [coverage memory.coverage_distance=1.5]
curriculum:
  tasks: [north_east, south_west, south_east]
  episodes: 1000
learner:
  discount: 0.9
  updates_per_transition: 0.25
driver:
  exploration: 0.7  # With less, the habit of one room keeps the agent from finding the next.
evaluation:
  episodes: 500
  every: 250
  interim_episodes: 50
