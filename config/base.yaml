# How `make base` trains the run that comes with the package, and that a vehicle starts from.
# A run with init_from=base takes its memory.* and learner.* from here.
/**:
  ros__parameters:
    seed: 0
    gate:
      enabled: true  # So that a vehicle's gate begins with held-out experience of every task.
    evaluation:
      episodes: 200
      interim_episodes: 0
    run:
      report: false
