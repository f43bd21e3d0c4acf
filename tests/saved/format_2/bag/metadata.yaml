rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  duration:
    nanoseconds: 158400000000
  starting_time:
    nanoseconds_since_epoch: 0
  message_count: 895
  topics_with_message_count:
  - topic_metadata:
      name: /scene
      type: selective_replay_msgs/msg/Scene
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_cf0fd2cc1067cf90008afc01d5780ed5bcb951a9e45d3ffa8639c2abf7dec43c
    message_count: 303
  - topic_metadata:
      name: /decision
      type: selective_replay_msgs/msg/Decision
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_5738eda5a8464078a0e50d0fa2ba89ccb3eb85a4ea17b23c57a8663d65c4fe0d
    message_count: 290
  - topic_metadata:
      name: /outcome
      type: selective_replay_msgs/msg/Outcome
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_dd53e2b97fb0b54f1f6fa0543fdb000c00b1723859df4d913d7e750387055941
    message_count: 290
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
      nanoseconds: 158400000000
    starting_time:
      nanoseconds_since_epoch: 0
    message_count: 895
  custom_data: null
  ros_distro: ''
