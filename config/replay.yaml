# Learning from bags. `--bag` and replay.launch.py start from these values.
/**:
  ros__parameters:
    bag:
      derive: true
