rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  duration:
    nanoseconds: 244800000000
  starting_time:
    nanoseconds_since_epoch: 0
  message_count: 3628
  topics_with_message_count:
  - topic_metadata:
      name: /scene
      type: selective_replay_msgs/msg/Scene
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_20f42d5e06e703967b981e177391aa7b353fd1dac07f04bc9178e43c51c395ae
    message_count: 1214
  - topic_metadata:
      name: /decision
      type: selective_replay_msgs/msg/Decision
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_2419d6ee4bba5f7dd3c5120ea3c2d08592cf99b3e161e5ec5a7d8fbcf88aa0c1
    message_count: 1201
  - topic_metadata:
      name: /outcome
      type: selective_replay_msgs/msg/Outcome
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_f565d347dfe9ac719ea9eee69b387a4863401cf74e71171fc45af5b75089bf32
    message_count: 1201
  - topic_metadata:
      name: /transitions
      type: selective_replay_msgs/msg/Transitions
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_28000b45de4b9c11ff5ba900868b3e2825528a4ad16fe7995f44401fbb731fcc
    message_count: 12
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - bag_0.mcap
  files:
  - path: bag_0.mcap
    duration:
      nanoseconds: 244800000000
    starting_time:
      nanoseconds_since_epoch: 0
    message_count: 3628
  custom_data: null
  ros_distro: ''
