"""What any vehicle knows at one moment, in SI units and one right-handed, z-up frame."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selective_replay.errors import InputError

MAX_OBJECTS = 2_000
MAX_PATH_POINTS = 2_000
# Far beyond any map, yet small enough that no product of two values overflows.
MAX_MAGNITUDE = 1e9

OBJECT_FIELDS = ("x", "y", "yaw", "vx", "vy", "length", "width")


class Ego(NamedTuple):
    """The vehicle itself. `x` and `y` are the centre of its footprint."""

    x: float
    y: float
    yaw: float
    speed: float
    length: float
    width: float


@dataclass(frozen=True, eq=False)
class Scene:
    ego: Ego
    path: NDArray[np.float64]
    """Shape (2, points): x and y of the line that the ego means to follow, from its centre on."""
    objects: NDArray[np.float64]
    """Shape (7, objects): one row for each of `OBJECT_FIELDS`. Positions are footprint centres."""
    object_ids: NDArray[np.uint64]

    def check(self) -> None:
        """Refuse a scene from outside that the encoders cannot use."""
        if not 2 <= self.path.shape[1] <= MAX_PATH_POINTS:
            raise InputError(
                f"a path needs 2 to {MAX_PATH_POINTS} points, not {self.path.shape[1]}"
            )
        if self.objects.shape[1] > MAX_OBJECTS:
            raise InputError(f"a scene holds at most {MAX_OBJECTS} objects")
        values = np.concatenate((self.ego, self.path.ravel(), self.objects.ravel()))
        if not np.abs(values).max() < MAX_MAGNITUDE:
            raise InputError("the scene holds NaN, an infinity or a value beyond 1e9")

    def points_ahead(self, distances: NDArray[np.float64]) -> NDArray[np.complex128]:
        """Return the path's points at `distances` beyond the front bumper, each as x + iy."""
        line = self.path[0] + 1j * self.path[1]
        travelled = np.zeros(len(line))
        np.abs(line[1:] - line[:-1]).cumsum(out=travelled[1:])
        return np.interp(distances + self.ego.length / 2, travelled, line)

    def in_ego_frame(self, points: NDArray[np.complex128]) -> NDArray[np.complex128]:
        """Return points as metres ahead + i metres to the left."""
        ego = self.ego
        return (points - complex(ego.x, ego.y)) * complex(math.cos(ego.yaw), -math.sin(ego.yaw))
