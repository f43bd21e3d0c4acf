"""autoware_perception_msgs/TrackedObjects and PredictedObjects."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from selective_replay.perception.detections import IMPROBABLE, Detection, likeliest, outline_of
from selective_replay.perception.poses import seconds
from selective_replay.scene.objects import Label

CYLINDER, POLYGON = 1, 2
DRIVABLE = (10, 11)
"""OVER_DRIVABLE and UNDER_DRIVABLE."""
SURE = 0.9
UNLIKELY = 0.01
"""The confidence below which a predicted path is left out. Exactly 0 means not filled in."""


def tracked(message: Any) -> Iterator[Detection]:
    for each in filter(_can_be_hit, message.objects):
        own = each.kinematics
        motion = own.pose_with_covariance, own.twist_with_covariance
        yield _detection(each, *motion, own.acceleration_with_covariance)


def predicted(message: Any) -> Iterator[Detection]:
    for each in filter(_can_be_hit, message.objects):
        own = each.kinematics
        motion = own.initial_pose_with_covariance, own.initial_twist_with_covariance
        paths = [
            (seconds(path.time_step), path.path)
            for path in sorted(own.predicted_paths, key=lambda path: -path.confidence)
            if not 0 < path.confidence < UNLIKELY
        ]
        found = _detection(each, *motion, own.initial_acceleration_with_covariance)
        yield found._replace(paths=paths)


def speeds_of(trajectory: Any) -> np.ndarray:
    """Return the planned speeds. They are NaN once the velocity smoother has been over them.

    It fills in the accelerations, and its speeds hold our own limit and not those of a `go`.
    """
    speeds = np.array([each.longitudinal_velocity_mps for each in trajectory.points], float)
    return speeds * np.nan if any(e.acceleration_mps2 for e in trajectory.points) else speeds


def _detection(each: Any, pose: Any, twist: Any, acceleration: Any) -> Detection:
    shape, size = each.shape, each.shape.dimensions
    chances = ((guess.label, guess.probability) for guess in each.classification)
    return Detection(
        name=bytes(each.object_id.uuid).strip(b"\0"),
        pose=pose.pose,
        size=(size.x, size.x if shape.type == CYLINDER else size.y, size.z),
        label=likeliest((Label(n if n < len(Label) else 0), chance) for n, chance in chances),
        twist=twist.twist,
        accel=acceleration.accel,
        cylinder=shape.type == CYLINDER,
        outline=outline_of(shape.footprint) if shape.type == POLYGON else None,
        improbable=0 < each.existence_probability < IMPROBABLE,
    )


def _can_be_hit(each: Any) -> bool:
    drivable = sum(guess.probability for guess in each.classification if guess.label in DRIVABLE)
    return not drivable >= SURE
