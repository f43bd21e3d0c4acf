# What changes for learning from bags. `--bag` and replay.launch.py start from these values.
/**:
  ros__parameters:
    learner:
      guard: 0.1
      updates_per_transition: 0.25
