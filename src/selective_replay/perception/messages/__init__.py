"""The messages that we read: for objects, one file for each package and a line in `KINDS`."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from selective_replay.perception.detections import Detection, Detections
from selective_replay.perception.messages import autoware, derived_object, vision


class Kind(NamedTuple):
    name: str
    """One of the choices of `vehicle.objects_type`, in settings/sections.py."""
    detections: Callable[[Any], Iterator[Detection]]
    twist_frame: str
    """Unstated. Autoware's tracker uses the object's axes, and CARLA's bridge the header's."""


PREDICTED = "autoware_perception_msgs/msg/PredictedObjects"
KINDS = {
    "autoware_perception_msgs/msg/TrackedObjects": Kind("autoware", autoware.tracked, "object"),
    "derived_object_msgs/msg/ObjectArray": Kind(
        "derived_object", derived_object.detections, "header"
    ),
    "vision_msgs/msg/Detection3DArray": Kind("vision", vision.detections, "none"),
    PREDICTED: Kind("autoware", autoware.predicted, "object"),
}
TRAJECTORY = "autoware_planning_msgs/msg/Trajectory"
PATH_KINDS: dict[str, Callable[[Any], Sequence[Any]]] = {
    "nav_msgs/msg/Path": attrgetter("poses"),
    TRAJECTORY: attrgetter("points"),
}
"""For each type of path, its points, which each have a `pose`."""


def kinds_named(name: str) -> list[str]:
    return [message for message, kind in KINDS.items() if kind.name == name]


def twist_frame_of(kind: str, setting: str) -> str:
    usual = KINDS[kind].twist_frame
    return usual if setting == "auto" or usual == "none" else setting


def read_objects(kind: str, message: Any) -> Detections:
    return Detections(message.header, KINDS[kind].detections(message))
