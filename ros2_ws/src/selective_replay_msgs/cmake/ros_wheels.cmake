# Lets a plain `colcon build` work in a virtual environment that holds ROS 2 as wheels.
# With any other ROS 2 it does nothing.
if(NOT DEFINED ENV{VIRTUAL_ENV} OR NOT EXISTS "$ENV{VIRTUAL_ENV}/share/ament_cmake")
  return()
endif()

# The wheels have no setup script to do this.
list(APPEND CMAKE_PREFIX_PATH "$ENV{VIRTUAL_ENV}")
if("$ENV{AMENT_PREFIX_PATH}" STREQUAL "")
  set(ENV{AMENT_PREFIX_PATH} "$ENV{VIRTUAL_ENV}")
else()
  set(ENV{AMENT_PREFIX_PATH} "$ENV{AMENT_PREFIX_PATH}:$ENV{VIRTUAL_ENV}")
endif()
set(BUILD_TESTING OFF CACHE BOOL "The wheels have no test tools")

# Their Python targets list include folders of the machine that built them.
function(forget_foreign_include_folders)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  set_target_properties(${targets} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
endfunction()
if(PROJECT_NAME MATCHES "_msgs$")
  cmake_language(DEFER CALL forget_foreign_include_folders)
endif()
