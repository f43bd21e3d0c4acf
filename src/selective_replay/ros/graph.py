"""What `up` and the launch file both need to start the nodes. It does not import ROS."""

import os
from importlib.util import find_spec
from typing import Any

from selective_replay.errors import InputError
from selective_replay.settings.model import Settings
from selective_replay.training.run_folder import RunFolder
from selective_replay.vehicle.messages import KIND_NAMED

RESPAWN_SECONDS = 0.5
MISTAKE = 2
UNSAVED = 3
"""The exit code of a node that stopped as it should, but could not save."""
LEARNING_NODES = ("replay_memory", "learner")
NODES = (*LEARNING_NODES, "driver", "sumo_bridge")
EXECUTABLES = (*NODES, "gate", "bag_player", "vehicle_adapter")


def nodes_for(settings: Settings, played: bool = False) -> tuple[str, ...]:
    """With `played`, the experience comes from a player that is not ours."""
    learning = (*LEARNING_NODES, "gate") if settings.gate.enabled else LEARNING_NODES
    if settings.bag.paths:
        return *learning, "bag_player"
    if settings.onboard:
        check_object_messages(settings)
        return *learning, "driver", "vehicle_adapter"
    if played or settings.environment.actions:
        return learning
    return *learning, "driver", "sumo_bridge"


def check_object_messages(settings: Settings) -> None:
    package = KIND_NAMED[settings.vehicle.objects_type].partition("/")[0]
    if find_spec(package) is None:
        raise InputError(f"{package} is missing: install it, or change vehicle.objects_type")


def starts_again(settings: Settings, exit_code: int) -> bool:
    """A node that was told to stop ends the graph. So does a mistake, which no restart mends."""
    return settings.run.respawn and exit_code not in (0, MISTAKE, UNSAVED)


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
