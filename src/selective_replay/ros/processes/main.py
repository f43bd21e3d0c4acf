"""Running one node as a process."""

import gc
import importlib
import os
import sys
from contextlib import suppress
from typing import NoReturn

from selective_replay.ros.processes.shared_memory import mark_own_segments, reclaim_segments
from selective_replay.stop import StopRequest

PARENT_VARIABLE = "SELECTIVE_REPLAY_PARENT"
"""The parent's process id. A node ends with its parent, as `ros2 launch` leaves it on SIGTERM."""


def main(name: str) -> NoReturn:
    stop = StopRequest()
    gc.disable()  # Collecting takes a quarter of the time of the imports.
    # Kept in the environment, since ROS's wheels start Python again.
    parent = os.environ.setdefault(PARENT_VARIABLE, str(os.getppid()))
    from selective_replay.errors import unknown
    from selective_replay.ros.processes.graph import UNSAVED
    from selective_replay.settings.ros_parameters import NODE_NAMES

    if name not in NODE_NAMES:
        print(f"error: {unknown('node', name, NODE_NAMES)}", file=sys.stderr)
        sys.exit(2)
    _limit_discovery()

    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    module = importlib.import_module(f"selective_replay.ros.nodes.{name}")
    node_class = getattr(module, f"{name.title().replace('_', '')}Node")
    # What the imports made lives for ever, so later collections need not stall to look at it.
    gc.collect()
    gc.freeze()
    gc.enable()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    reclaim_segments()
    node = node_class(name)
    node.stop = stop
    mark_own_segments()
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        node.autostart()
        # The node's own timer ends each wait, so a stop request is seen within a tick.
        while not stop.made and parent == str(os.getppid()) and node.exit_code is None:
            executor.spin_once()
    finally:
        stop.make()
        node.release()
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
        reclaim_segments()
    sys.exit(node.exit_code or (UNSAVED if node.disk.faults else 0))


def _limit_discovery() -> None:
    from selective_replay.errors import InputError
    from selective_replay.ros.processes.arguments import values_in
    from selective_replay.ros.processes.discovery import confine
    from selective_replay.settings.documents import validate
    from selective_replay.settings.model import Settings

    settings = Settings()
    with suppress(InputError):  # Configuring the node says what is wrong.
        given = values_in(sys.argv)
        deciding = given.keys() & {"vehicle.mode", "run.localhost_only"}
        settings = validate(Settings, {name: given[name] for name in deciding})
    if settings.run.localhost_only:
        confine(os.environ, settings.onboard)
