"""Field-compatible builds of the message packages that PyPI lacks, for tests and benchmarks."""

import os
import subprocess
from functools import cache
from itertools import groupby
from pathlib import Path
from textwrap import dedent

from filelock import FileLock

from selective_replay.datasets.rosbag2.foreign_types import FOREIGN_TYPES

WORKSPACE = Path(__file__).parents[2] / "ros2_ws" / "build" / "foreign"
LIMITS = "autoware_internal_planning_msgs/msg/VelocityLimit"
TYPES = FOREIGN_TYPES | {
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    LIMITS: """
        builtin_interfaces/Time stamp
        float32 max_velocity
        bool use_constraints
        VelocityLimitConstraints constraints
        string sender
    """,
    f"{LIMITS}Constraints": """
        float32 max_acceleration
        float32 min_acceleration
        float32 max_jerk
        float32 min_jerk
    """,
    f"{LIMITS}ClearCommand": """
        builtin_interfaces/Time stamp
        bool command
        string sender
    """,
}
NEEDS = ("builtin_interfaces", "std_msgs", "geometry_msgs", "shape_msgs", "unique_identifier_msgs")
CMAKE = """\
cmake_minimum_required(VERSION 3.21)
project({package})
include(${{CMAKE_CURRENT_SOURCE_DIR}}/../../../../src/selective_replay_msgs/cmake/ros_wheels.cmake)
foreach(needed ament_cmake rosidl_default_generators {needs})
  find_package(${{needed}} REQUIRED)
endforeach()
# Python needs no C++ bindings, which are the slowest to build.
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
rosidl_generate_interfaces({package} {files} DEPENDENCIES {needs})
ament_package()
"""
MANIFEST = """\
<package format="3">
  <name>{package}</name>
  <version>0.0.0</version>
  <description>The fields that selective_replay reads.</description>
  <maintainer email="nobody@example.com">selective_replay</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""


def sources() -> dict[Path, str]:
    files = {Path(f"{name}.msg"): dedent(text).strip() + "\n" for name, text in TYPES.items()}
    for package, own in groupby(list(files), lambda path: path.parts[0]):
        paths = list(own)
        needs = [name for name in NEEDS if any(name in files[path] for path in paths)]
        listed = " ".join(str(path.relative_to(package)) for path in paths)
        cmake = CMAKE.format(package=package, files=listed, needs=" ".join(needs))
        files[Path(package, "CMakeLists.txt")] = cmake
        files[Path(package, "package.xml")] = MANIFEST.format(package=package)
    return files


@cache
def environment() -> dict[str, str]:
    """Build them unless that is done, and return the variables with which a child finds them."""
    stamp, files, install = WORKSPACE / "built", sources(), WORKSPACE / "install"
    WORKSPACE.mkdir(parents=True, exist_ok=True)
    with FileLock(WORKSPACE / "lock"):
        if not stamp.exists() or stamp.read_text() != repr(files):
            for path, text in files.items():
                (WORKSPACE / "src" / path).parent.mkdir(parents=True, exist_ok=True)
                (WORKSPACE / "src" / path).write_text(text)
            command = ["colcon", "build", "--merge-install"]
            subprocess.run(command, cwd=WORKSPACE, stdout=2, check=True, timeout=600)
            stamp.write_text(repr(files))
    folders = {
        "PYTHONPATH": next(install.glob("**/tf2_msgs/__init__.py")).parents[1],
        "LD_LIBRARY_PATH": install / "lib",
    }
    return {
        name: os.pathsep.join(filter(None, (str(folder), os.environ.get(name))))
        for name, folder in folders.items()
    }
