"""Building our messages into a virtual environment that holds ROS 2 as wheels."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from selective_replay import SHARE
from selective_replay.errors import InputError, missing_extra
from selective_replay.persistence.scratch import ScratchFolder

SOURCE = SHARE / "ros2_ws" / "src" / "selective_replay_msgs"


def check_ros() -> None:
    if find_spec("rclpy") is None:
        raise missing_extra("rclpy", "ros-wheels")
    if find_spec("selective_replay_msgs") is None:
        remedy = "selective-replay build-messages" if _has_wheels() else "colcon build"
        raise InputError(f"selective_replay_msgs is not built: run {remedy}")


def _has_wheels() -> bool:
    return Path(sys.prefix, "share", "ament_cmake").is_dir()


def build_messages() -> None:
    if not _has_wheels():
        if find_spec("rclpy") is None:
            raise missing_extra("rclpy", "ros-wheels")
        raise InputError("this ROS 2 is not from wheels: run colcon build in your workspace")
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ.get("PATH", "")))
    if not (cmake := shutil.which("cmake", path=path)):
        raise InputError("cmake is missing: run sudo apt install cmake g++ make")
    # Outside a workspace, the wheels' scripts are found through these.
    environment = os.environ | {"VIRTUAL_ENV": sys.prefix, "PATH": path}
    options = f"-DCMAKE_INSTALL_PREFIX={sys.prefix}", f"-DPython3_EXECUTABLE={sys.executable}"
    with ScratchFolder() as build:
        for step in (
            ["-S", str(SOURCE), "-B", build, *options],
            ["--build", build, "--parallel", str(os.cpu_count() or 1)],
            ["--install", build],
        ):
            done = subprocess.run(
                [cmake, *step], env=environment, capture_output=True, errors="replace", timeout=1800
            )
            if done.returncode:
                raise InputError(f"the messages did not build:\n{done.stderr[-2000:]}")
