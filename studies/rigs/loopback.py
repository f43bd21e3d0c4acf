"""Keeping the discovery of this process and its children on this host."""

import os

from selective_replay.ros.processes import discovery


def stay_on_this_host() -> None:
    """By ROS's own variables, as a user's tools would."""
    for name in discovery.CONFIGURATION:
        os.environ.pop(name, None)
    os.environ[discovery.RANGE] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ[discovery.OLD_SWITCH] = "1"
