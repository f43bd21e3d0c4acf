rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  duration:
    nanoseconds: 74203938568
  starting_time:
    nanoseconds_since_epoch: 1750000000000000000
  message_count: 1705
  topics_with_message_count:
  - topic_metadata:
      name: /odom
      type: nav_msgs/msg/Odometry
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
    message_count: 1420
  - topic_metadata:
      name: /objects
      type: autoware_perception_msgs/msg/TrackedObjects
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_3559bd4e62ce8a4d96e32720c02bbe656cc090bb2b3f3f91f52a7c3ab095417a
    message_count: 284
  - topic_metadata:
      name: /tf
      type: tf2_msgs/msg/TFMessage
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
    message_count: 0
  - topic_metadata:
      name: /tf_static
      type: tf2_msgs/msg/TFMessage
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
    message_count: 1
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - drive_0.mcap
  files:
  - path: drive_0.mcap
    duration:
      nanoseconds: 74203938568
    starting_time:
      nanoseconds_since_epoch: 1750000000000000000
    message_count: 1705
  custom_data: null
  ros_distro: ''
