"""What active mode cannot start without."""

from selective_replay.errors import InputError
from selective_replay.settings.sections import VehicleSettings

UNTRAINED_VERSION = 1
"""A learner's first policy holds its random weights."""


def check_request(vehicle: VehicleSettings) -> None:
    if vehicle.mode == "active" and not (vehicle.request_topic or vehicle.map):
        raise InputError(
            "active mode would set off from any stop, a red light included: set vehicle.map, or "
            "vehicle.request_topic to a std_msgs/Bool that is true only where it must give way"
        )


def check_trained(vehicle: VehicleSettings, version: int) -> None:
    """`version` is that of the policy that would be in force, or 0 if there is none."""
    if vehicle.mode == "active" and version <= UNTRAINED_VERSION:
        raise InputError(
            "active mode needs a trained policy: start in a new folder with "
            "init_from=A_TRAINED_RUN, or drive in shadow mode until a trained one is in force"
        )
