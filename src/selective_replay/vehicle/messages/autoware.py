"""autoware_perception_msgs/TrackedObjects."""

from collections.abc import Iterator
from typing import Any

from selective_replay.scene.objects import Label
from selective_replay.vehicle.detections import IMPROBABLE, Detection, likeliest, outline_of

CYLINDER, POLYGON = 1, 2
DRIVABLE = (10, 11)
"""OVER_DRIVABLE and UNDER_DRIVABLE."""
SURE = 0.9


def detections(message: Any) -> Iterator[Detection]:
    for each in message.objects:
        chances = [(guess.label, guess.probability) for guess in each.classification]
        if 0 < each.existence_probability < IMPROBABLE or _is_drivable(chances):
            continue
        shape, motion, size = each.shape, each.kinematics, each.shape.dimensions
        yield Detection(
            name=bytes(each.object_id.uuid).strip(b"\0"),
            pose=motion.pose_with_covariance.pose,
            size=(size.x, size.x if shape.type == CYLINDER else size.y, size.z),
            label=likeliest((Label(n if n < len(Label) else 0), chance) for n, chance in chances),
            twist=motion.twist_with_covariance.twist,
            accel=motion.acceleration_with_covariance.accel,
            cylinder=shape.type == CYLINDER,
            outline=outline_of(shape.footprint) if shape.type == POLYGON else None,
        )


def _is_drivable(chances: list[tuple[int, float]]) -> bool:
    return sum(chance for label, chance in chances if label in DRIVABLE) >= SURE
