"""Noticing that whoever started a node has gone. `ros2 launch` leaves its children on SIGTERM."""

import os

VARIABLE = "SELECTIVE_REPLAY_PARENT"
"""The parent's process id. A parent that sets it is missed even if it ends while we start up."""


class Parent:
    def __init__(self) -> None:
        # Kept in the environment, since ROS's wheels start Python again.
        self._id = os.environ.setdefault(VARIABLE, str(os.getppid()))

    @property
    def has_gone(self) -> bool:
        return str(os.getppid()) != self._id
