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
      type_description_hash: RIHS01_99d0623257c623ee74a38968c4da5e438d93cef39d7be4327b6bb3b957b4c8a2
    message_count: 303
  - topic_metadata:
      name: /decision
      type: selective_replay_msgs/msg/Decision
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_3d7e8139e19507561ca57ad3b09d44ed693a63fc8437e79499572151dcfb79dd
    message_count: 290
  - topic_metadata:
      name: /outcome
      type: selective_replay_msgs/msg/Outcome
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_984a079880095b30be291c7010b5f671005089853133112d05655967a532e86e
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
