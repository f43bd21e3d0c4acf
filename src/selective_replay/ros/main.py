"""Running one node as a process."""

import ctypes
import gc
import importlib
import os
import sys
from typing import NoReturn

from selective_replay.ros.parent import Parent
from selective_replay.ros.shared_memory import mark_own_segments, reclaim_segments
from selective_replay.run.stop import StopRequest

M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8


def _keep_heap_small() -> None:
    """Have glibc give back each replaced policy, and spare DDS's threads heaps of their own."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 2**16)
        mallopt(M_ARENA_MAX, 1)


def main(name: str) -> NoReturn:
    stop, parent = StopRequest(), Parent()
    from selective_replay.errors import unknown
    from selective_replay.ros.graph import EXECUTABLES, UNSAVED, localhost_environment

    if name not in EXECUTABLES:
        print(f"error: {unknown('node', name, EXECUTABLES)}", file=sys.stderr)
        sys.exit(2)
    if not {"ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY"} & os.environ.keys():
        os.environ |= {key: value for key, value in localhost_environment().items() if value}
    if name == "driver":
        _keep_heap_small()

    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    node_class = importlib.import_module(f"selective_replay.ros.{name}").Node
    # What the imports made lives for ever, so later collections need not stall to look at it.
    gc.collect()
    gc.freeze()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    reclaim_segments()
    node = node_class(name)
    mark_own_segments()
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        node.autostart()
        # The node's own timer ends each wait, so a stop request is seen within a tick.
        while not (stop.made or parent.has_gone) and node.exit_code is None:
            executor.spin_once()
    finally:
        stop.make()
        node.release()
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
        reclaim_segments()
    sys.exit(node.exit_code or (UNSAVED if node.disk.faults else 0))
