<?xml version="1.0"?>
<package format="3">
  <name>selective_replay</name>
  <version>0.1.0</version>
  <description>Lifelong learning of when to cross intersections, in fixed memory.</description>
  <maintainer email="maintainers@example.org">The selective_replay maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>
  <!-- To build the messages where the workspace does not hold them as a package of their own. -->
  <buildtool_depend>rosidl_default_generators</buildtool_depend>

  <depend>builtin_interfaces</depend>
  <depend>std_msgs</depend>

  <!-- The Python libraries come from pip, as rosdep's are missing or too old: see pyproject.toml. -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <!-- For `ros2 bag` to open our bags, which are MCAP. Humble does not bring it. -->
  <exec_depend>rosbag2_storage_mcap</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <test_depend>launch_testing</test_depend>
  <test_depend>lifecycle_msgs</test_depend>
  <test_depend>shape_msgs</test_depend>
  <test_depend>unique_identifier_msgs</test_depend>

  <!-- Our messages. As a group, since rosdep cannot see a package inside this one, and has no key. -->
  <group_depend>selective_replay_interfaces</group_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
