"""`python -m selective_replay.ros NODE [--ros-args ...]` runs one node without `ros2 run`."""

import sys

from selective_replay.ros.processes.main import main

main(sys.argv[1] if len(sys.argv) > 1 else "")
