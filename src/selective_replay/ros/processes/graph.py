"""What `up` and the launch files both need to start the nodes. It does not import ROS."""

from importlib.util import find_spec
from typing import Any

from selective_replay.errors import InputError
from selective_replay.perception.messages import kinds_named
from selective_replay.run.folder import RunFolder
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import VehicleSettings

RESPAWN_SECONDS = 0.5
MISTAKE = 2
UNSAVED = 3
"""The exit code of a node that stopped as it should, but could not save."""
FINAL_CODES = 0, MISTAKE, UNSAVED
"""A node that was told to stop ends the graph. So does a mistake, which no restart mends."""
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
"""A pool of BLAS threads in each node would only fight over the cores."""
LIMIT_MESSAGES = "autoware_internal_planning_msgs"
LEARNING_NODES = ("replay_memory", "learner")
NODES = (*LEARNING_NODES, "driver", "sumo_bridge")


def nodes_for(settings: Settings, played: bool = False) -> tuple[str, ...]:
    """With `played`, the experience comes from a player that is not ours."""
    learning = (*LEARNING_NODES, "gate") if settings.gate.enabled else LEARNING_NODES
    if settings.bag.paths:
        return *learning, "bag_player"
    if settings.onboard:
        check_messages(settings.vehicle)
        return *learning, "driver", "vehicle_adapter"
    if played or settings.environment.actions:
        return learning
    return *learning, "driver", "sumo_bridge"


def check_messages(vehicle: VehicleSettings) -> None:
    needed = {"vehicle.objects_type": kinds_named(vehicle.objects_type)[0].partition("/")[0]}
    if vehicle.mode == "active" and vehicle.output == "velocity_limit":
        needed["vehicle.output"] = LIMIT_MESSAGES
    for setting, package in needed.items():
        if find_spec(package) is None:
            raise InputError(f"{package} is missing: install it, or change {setting}")


def starts_again(settings: Settings, exit_code: int) -> bool:
    return settings.run.respawn and exit_code not in FINAL_CODES


def node_parameters(settings: Settings, folder: RunFolder) -> dict[str, Any]:
    return {**settings.flat(), "out": str(folder.root.absolute())}
