"""Refusing a topic's name that ROS would, before any node has started."""

import re

from selective_replay.errors import InputError
from selective_replay.settings.sections import VehicleSettings

_TOKEN = r"(?:[A-Za-z_]|\{(?:node|ns|namespace)\})(?:\w|\{(?:node|ns|namespace)\})*"
_NAME = re.compile(rf"~|(?:~?/)?{_TOKEN}(?:/{_TOKEN})*", re.ASCII)
MAX_LENGTH = 247


def is_topic_name(name: str) -> bool:
    return len(name) <= MAX_LENGTH and bool(_NAME.fullmatch(name))


def check_topics(vehicle: VehicleSettings) -> None:
    optional = "request", "visibility"
    for kind in ("odometry", "path", "objects", *optional) if vehicle.onboard else ():
        name = getattr(vehicle, f"{kind}_topic")
        if not is_topic_name(name) and (name or kind not in optional):
            raise InputError(
                f"vehicle.{kind}_topic={name[:80]} is no ROS name: use up to {MAX_LENGTH} letters, "
                "digits and underscores, in parts between slashes that do not begin with a digit"
            )
