"""The three kinds of object message, in one form."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from selective_replay.drives.poses import frame_name, matrices, pose_row, seconds, yaws
from selective_replay.driving.scene import MAX_MAGNITUDE, MAX_OBJECTS
from selective_replay.errors import InputError

SMALLEST_SIZE = 0.5

Size = tuple[float, float]
Parts = tuple[Hashable, Any, Any, Size]
"""An object's id, its pose, its linear twist if it has one, and its length and width."""


class Sighting(NamedTuple):
    """One message's objects, still in its own frame."""

    time: float
    frame: str
    ids: list[Hashable]
    table: np.ndarray
    """For each object: a pose's seven numbers, the twist's three, the length and the width."""

    def placed(self, transform: np.ndarray, twist_frame: str) -> np.ndarray:
        """Return the objects as a scene holds them, in the frame that `transform` leads to."""
        poses = transform @ matrices(self.table[:, :7])
        axes = poses[:, :2, :3] if twist_frame == "object" else transform[:2, :3]
        vx, vy = (axes @ self.table[:, 7:10, None])[:, :, 0].T
        sizes = np.maximum(self.table[:, 10:], SMALLEST_SIZE).T
        return np.stack((poses[:, 0, 3], poses[:, 1, 3], yaws(poses), vx, vy, *sizes))


def _outline(polygon: Any) -> Size:
    if not len(polygon.points):
        return 0.0, 0.0
    length, width = np.ptp([(point.x, point.y) for point in polygon.points], axis=0)
    return length, width


def _autoware(message: Any) -> Iterable[Parts]:
    for each in message.objects:
        shape, motion = each.shape, each.kinematics
        size = shape.dimensions.x, shape.dimensions.y
        if shape.type == 1:  # A cylinder, of that diameter.
            size = shape.dimensions.x, shape.dimensions.x
        elif shape.type == 2:
            size = _outline(shape.footprint)
        pose, twist = motion.pose_with_covariance.pose, motion.twist_with_covariance.twist
        yield bytes(each.object_id.uuid).strip(b"\0"), pose, twist.linear, size


def _derived(message: Any) -> Iterable[Parts]:
    for each in message.objects:
        match each.shape.type, list(each.shape.dimensions):
            case 1, [length, width, *_]:  # A box.
                size = length, width
            case (2, [radius, *_]) | (3 | 4, [_, radius, *_]):  # A sphere, a cylinder or a cone.
                size = 2 * radius, 2 * radius
            case _:
                size = _outline(each.polygon)
        yield str(each.id), each.pose, each.twist.linear, size


def _vision(message: Any) -> Iterable[Parts]:
    for each in message.detections:
        # Before version 3, the id had another name.
        yield getattr(each, "id", ""), each.bbox.center, None, (each.bbox.size.x, each.bbox.size.y)


class Kind(NamedTuple):
    parts: Callable[[Any], Iterable[Parts]]
    twist_frame: str
    """Unstated. Autoware's tracker uses the object's axes, and CARLA's bridge the header's."""


KINDS = {
    "autoware_perception_msgs/msg/TrackedObjects": Kind(_autoware, "object"),
    "derived_object_msgs/msg/ObjectArray": Kind(_derived, "header"),
    "vision_msgs/msg/Detection3DArray": Kind(_vision, "none"),
}
KIND_NAMED = dict(zip(("autoware", "derived_object", "vision"), KINDS, strict=True))


def twist_frame_of(kind: str, setting: str) -> str:
    usual = KINDS[kind].twist_frame
    return usual if setting == "auto" or usual == "none" else setting


def read_objects(kind: str, message: Any) -> Sighting:
    ids, rows = [], []
    for name, pose, twist, size in KINDS[kind].parts(message):
        ids.append(name)
        velocity = (twist.x, twist.y, twist.z) if twist else (0, 0, 0)
        rows.append((*pose_row(pose.position, pose.orientation), *velocity, *size))
    if len(rows) > MAX_OBJECTS:
        raise InputError(f"it holds more than {MAX_OBJECTS:,} objects")
    table = np.array(rows, np.float64).reshape(-1, 12)
    if not (np.abs(table) < MAX_MAGNITUDE).all():
        raise InputError("it holds NaN, an infinity or a value beyond 1e9")
    header = message.header
    return Sighting(seconds(header.stamp), frame_name(header.frame_id), ids, table)
