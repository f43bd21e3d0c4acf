"""What `up` and the launch file both need to start the nodes. It does not import ROS."""

import os
from typing import Any

from selective_replay.run.folder import RunFolder
from selective_replay.settings import Settings

LEARNING_NODES = ("replay_memory", "learner")
NODES = (*LEARNING_NODES, "driver", "sumo_bridge")
EXECUTABLES = (*NODES, "bag_player")


def nodes_for(settings: Settings) -> tuple[str, ...]:
    return (*LEARNING_NODES, "bag_player") if settings.bag.paths else NODES


def node_parameters(settings: Settings, folder: RunFolder) -> dict[str, Any]:
    return {**settings.flat(), "out": str(folder.root.absolute())}


def localhost_environment() -> dict[str, str | None]:
    """Return the variables that keep discovery on this host. None means unset."""
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        # Later distributions warn about the older variable.
        "ROS_LOCALHOST_ONLY": "1" if os.environ.get("ROS_DISTRO") == "humble" else None,
        "ROS_STATIC_PEERS": None,
        "ROS_DISCOVERY_SERVER": None,
    }


def graph_environment(settings: Settings) -> dict[str, str | None]:
    # A pool of BLAS threads in each node would only fight over the cores.
    environment: dict[str, str | None] = {"OPENBLAS_NUM_THREADS": "1"}
    # A sourced ROS 2 sets the range to SUBNET by itself, so that is no sign of the user's wish.
    if settings.run.localhost_only:
        return environment | localhost_environment()
    wanted = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    return environment | {"ROS_AUTOMATIC_DISCOVERY_RANGE": wanted}
