"""The other road users and obstacles of a scene."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

BOX_FIELDS = ("x", "y", "yaw", "vx", "vy", "length", "width")
STANDING_SPEED = 0.1
"""Below it, a velocity says nothing about the direction of travel."""
CYCLIST_SIZE = (2.5, 1.2)


class Label(IntEnum):
    """An object's class, numbered as Autoware does."""

    UNKNOWN = 0
    CAR = 1
    TRUCK = 2
    BUS = 3
    TRAILER = 4
    MOTORCYCLE = 5
    BICYCLE = 6
    PEDESTRIAN = 7
    ANIMAL = 8

    @property
    def vulnerable(self) -> bool:
        return self >= Label.MOTORCYCLE


class PredictedPath(NamedTuple):
    """Where someone else's predictor expects an object's box to be."""

    time: np.ndarray
    """Seconds from now, rising."""
    position: np.ndarray
    yaw: np.ndarray


class Objects(NamedTuple):
    """Parallel arrays, in SI units and the scene's frame."""

    id: np.ndarray
    x: np.ndarray
    """With `y`, the centre of the bounding box."""
    y: np.ndarray
    yaw: np.ndarray
    vx: np.ndarray
    vy: np.ndarray
    length: np.ndarray
    width: np.ndarray
    label: np.ndarray
    velocity_known: np.ndarray
    """Where it is false, `vx` and `vy` are 0 only so that the encoders have a number."""
    acceleration: np.ndarray
    """Along the direction of travel. NaN where it is not known."""
    turn_rate: np.ndarray
    """Of the direction of travel. NaN where it is not known."""
    cylinder: np.ndarray
    """True where the footprint is a disc, whose diameter is `length`."""
    outline: np.ndarray
    """None, or a polygon's corners as metres ahead of the centre + i metres to its left."""
    paths: np.ndarray
    """None, or a tuple of `PredictedPath`."""

    @classmethod
    def of(cls, ids: Any, boxes: Any, **further: np.ndarray) -> "Objects":
        """`boxes` has a row of `BOX_FIELDS` for each object."""
        columns = np.asarray(boxes, np.float64).reshape(-1, len(BOX_FIELDS)).T
        count = columns.shape[1]
        defaults = {
            "label": np.zeros(count, np.uint8),
            "velocity_known": np.ones(count, bool),
            "acceleration": np.full(count, np.nan),
            "turn_rate": np.full(count, np.nan),
            "cylinder": np.zeros(count, bool),
            "outline": np.empty(count, object),
            "paths": np.empty(count, object),
        }
        return cls(np.asarray(ids, np.uint64), *columns, **(defaults | further))

    @classmethod
    def joined(cls, parts: Sequence["Objects"]) -> "Objects":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.id)

    @property
    def position(self) -> np.ndarray:
        return self.x + 1j * self.y

    @property
    def velocity(self) -> np.ndarray:
        return self.vx + 1j * self.vy

    @property
    def course(self) -> np.ndarray:
        """The direction of travel. What stands will set off the way it faces."""
        velocity = self.velocity
        return np.where(np.abs(velocity) < STANDING_SPEED, self.yaw, np.angle(velocity))

    @property
    def reach(self) -> np.ndarray:
        """How far the footprint extends from its centre, at most."""
        return np.hypot(self.length, self.width) / 2

    @property
    def vulnerable(self) -> np.ndarray:
        """People, riders and animals, and whatever has no class and is small enough to be one."""
        small = (np.maximum(self.length, self.width) <= CYCLIST_SIZE[0]) & (
            np.minimum(self.length, self.width) <= CYCLIST_SIZE[1]
        )
        return (self.label >= Label.MOTORCYCLE) | ((self.label == Label.UNKNOWN) & small)

    @property
    def path_points(self) -> np.ndarray:
        return np.array([sum(len(path.time) for path in own or ()) for own in self.paths], int)

    def only(self, which: Any) -> "Objects":
        return Objects(*(column[which] for column in self))

    def with_position(self, position: np.ndarray) -> "Objects":
        return self._replace(x=position.real, y=position.imag)

    def with_velocity(self, velocity: np.ndarray) -> "Objects":
        return self._replace(vx=velocity.real, vy=velocity.imag)


NO_OBJECTS = Objects.of([], [])
