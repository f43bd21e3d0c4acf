# For a small onboard computer, with one core and 1 GB to spare. Copy it, and add your vehicle.
/**:
  ros__parameters:
    vehicle:
      mode: shadow
    memory:
      budget: 16MiB
    learner:
      threads: 1
    run:
      disk_limit: 256MB
