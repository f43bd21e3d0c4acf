# What autoware.launch.py changes, after onboard.yaml: Autoware's topics, and its stock motion.
/**:
  ros__parameters:
    vehicle:
      mode: shadow
      odometry_topic: /localization/kinematic_state
      path_topic: /planning/trajectory
      objects_topic: /perception/object_recognition/objects
      visibility_topic: /perception/occupancy_grid_map/map
      output: velocity_limit
      # Its sample vehicle. `vehicle_model`, or Autoware's global parameters, give your own.
      length: 4.77
      width: 1.83
      centre_ahead: 1.355
      acceleration: 1.0
      go_speed: 2.8
      deceleration: 1.0
      go_within: 3.0  # Its planner and controller take time to set off.
