# For a large onboard computer, with four cores and 2 GB to spare. Copy it, and add your vehicle.
/**:
  ros__parameters:
    vehicle:
      mode: shadow
    memory:
      budget: 256MiB
    learner:
      threads: 2
      updates_per_transition: 0.16
    run:
      disk_limit: 2GB
