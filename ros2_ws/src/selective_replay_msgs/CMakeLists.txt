cmake_minimum_required(VERSION 3.21)
project(selective_replay_msgs)

include(cmake/ros_wheels.cmake)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Decision.msg
  msg/MemoryStatus.msg
  msg/Outcome.msg
  msg/Policy.msg
  msg/Progress.msg
  msg/Scene.msg
  msg/Transitions.msg
  srv/Pin.srv
  srv/Rollback.srv
  srv/Sample.srv
  DEPENDENCIES builtin_interfaces std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
