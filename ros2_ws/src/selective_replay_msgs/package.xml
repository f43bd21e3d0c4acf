<?xml version="1.0"?>
<package format="3">
  <name>selective_replay_msgs</name>
  <version>0.1.0</version>
  <description>Scenes, decisions, experience and policies for selective_replay.</description>
  <maintainer email="maintainers@example.org">The selective_replay maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>

  <depend>builtin_interfaces</depend>
  <depend>std_msgs</depend>

  <exec_depend>rosidl_default_runtime</exec_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>
  <member_of_group>selective_replay_interfaces</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
