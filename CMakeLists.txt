cmake_minimum_required(VERSION 3.21)
project(selective_replay)

set(messages ${CMAKE_CURRENT_SOURCE_DIR}/ros2_ws/src/selective_replay_msgs)
include(${messages}/cmake/ros_wheels.cmake)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)

# colcon looks no deeper than this folder's package.xml, so a clone in a user's workspace hides the
# messages. Then they are built into our own prefix, which must not count as finding them later.
find_package(selective_replay_msgs QUIET)
cmake_path(IS_PREFIX CMAKE_INSTALL_PREFIX "${selective_replay_msgs_DIR}" found_in_own_prefix)
if(NOT selective_replay_msgs_FOUND OR (found_in_own_prefix AND BUNDLES_MESSAGES))
  set(BUNDLES_MESSAGES ON CACHE INTERNAL "")
  include(ExternalProject)
  ExternalProject_Add(bundled_messages
    SOURCE_DIR ${messages}
    CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=${CMAKE_INSTALL_PREFIX} -DBUILD_TESTING=OFF
    BUILD_ALWAYS ON
  )
endif()

# Called for its side effect: it puts this prefix on PYTHONPATH.
ament_python_install_module(src/selective_replay/__init__.py DESTINATION_SUFFIX ${PROJECT_NAME})
install(DIRECTORY src/selective_replay DESTINATION ${PYTHON_INSTALL_DIR} PATTERN __pycache__ EXCLUDE)
install(FILES src/selective_replay_cli.py DESTINATION ${PYTHON_INSTALL_DIR})
install(DIRECTORY base config sim DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}/share)
# Bags carry the messages' definitions, so the Python package needs them without ROS.
install(DIRECTORY ${messages}/msg
  DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}/share/ros2_ws/src/selective_replay_msgs)
install(DIRECTORY config launch sim DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

function(add_program name module argument)
  configure_file(cmake/node.py.in ${name} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION lib/${PROJECT_NAME})
endfunction()
foreach(node sumo_bridge driver replay_memory learner gate bag_player vehicle_adapter)
  add_program(${node} main "'${node}'")
endforeach()
add_program(check_settings launch_plan "")

ament_package()
