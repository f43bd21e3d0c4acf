rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  duration:
    nanoseconds: 9
  starting_time:
    nanoseconds_since_epoch: 1
  message_count: 10
  topics_with_message_count:
  - topic_metadata:
      name: /transitions
      type: selective_replay_msgs/msg/Transitions
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_28000b45de4b9c11ff5ba900868b3e2825528a4ad16fe7995f44401fbb731fcc
    message_count: 10
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - last_0.mcap
  files:
  - path: last_0.mcap
    duration:
      nanoseconds: 9
    starting_time:
      nanoseconds_since_epoch: 1
    message_count: 10
  custom_data: null
  ros_distro: ''
