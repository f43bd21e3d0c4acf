"""derived_object_msgs/ObjectArray."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from selective_replay.perception.detections import Detection, outline_of
from selective_replay.perception.poses import matrices, pose_row, yaws
from selective_replay.scene.objects import Label

TRACKED = 1
LABELS = {
    4: Label.PEDESTRIAN,
    5: Label.BICYCLE,
    6: Label.CAR,
    7: Label.TRUCK,
    8: Label.MOTORCYCLE,
    9: Label.CAR,
}


def detections(message: Any) -> Iterator[Detection]:
    for each in message.objects:
        cylinder, outline = True, None
        match each.shape.type, list(each.shape.dimensions):
            case 1, [length, width, *height] if length or width:  # A box.
                size, cylinder = (length, width, sum(height)), False
            case 2, [radius, *_] if radius:  # A sphere.
                size = 2 * radius, 2 * radius, 2 * radius
            case 3 | 4, [tall, radius, *_] if radius:  # A cylinder or a cone.
                size = 2 * radius, 2 * radius, tall
            case _:
                size, cylinder, outline = (0, 0, 0), False, _own_outline(each)
        yield Detection(
            name=str(each.id),
            pose=each.pose,
            size=size,
            label=LABELS.get(each.classification, Label.UNKNOWN),
            twist=each.twist,
            accel=each.accel,
            # CARLA's bridge fills in a true twist, and leaves every object untracked.
            tracked=each.detection_level == TRACKED,
            cylinder=cylinder,
            outline=outline,
        )


def _own_outline(each: Any) -> np.ndarray | None:
    """The definition names no frame. Corners are in whichever puts them nearer to their object."""
    corners, place = outline_of(each.polygon), complex(each.pose.position.x, each.pose.position.y)
    if corners is None or not abs(corners.mean() - place) < abs(corners.mean()):
        return corners
    pose = np.nan_to_num([pose_row(each.pose.position, each.pose.orientation)])
    return (corners - place) * np.exp(-1j * yaws(matrices(pose)))
