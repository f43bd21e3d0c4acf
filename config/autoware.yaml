# What autoware.launch.py changes, after onboard.yaml: Autoware's topics, and its stock motion.
/**:
  ros__parameters:
    vehicle:
      mode: shadow
      odometry_topic: /localization/kinematic_state
      # Before the velocity smoother, which cuts it short and puts our own limit into it.
      path_topic: /planning/scenario_planning/scenario_selector/trajectory
      objects_topic: /perception/object_recognition/objects
      visibility_topic: /perception/occupancy_grid_map/map
      sensor_ahead: 0.0  # Its lidar is on the roof, and it traces its own grid from the rear axle.
      output: velocity_limit
      # Its sample vehicle. `vehicle_model`, or Autoware's global parameters, give your own.
      length: 4.89
      width: 1.896
      centre_ahead: 1.345
      acceleration: 1.0
      go_speed: 4.17
      lateral_acceleration: 1.0
      # Its `limit` values. Our velocity limit asks for them as constraints.
      deceleration: 2.5
      jerk: 1.5
      delay: 0.3  # One cycle of its planner, and then the actuators.
      go_within: 3.0  # Its planner and controller take time to set off.
