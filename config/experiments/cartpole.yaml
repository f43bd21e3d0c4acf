# Not in the paper: three poles that call for different control.
experiment:
  methods: [unlimited, fifo, distribution]
curriculum:
  tasks: [pole_long, pole_weak, pole_short]
  transitions: 20000
learner:
  dropout: 0
  updates_per_transition: 0.25
evaluation:
  episodes: 100
  every: 5000
  interim_episodes: 10
