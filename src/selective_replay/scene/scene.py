"""What any vehicle knows at one moment, in SI units and one right-handed, z-up frame."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selective_replay.errors import InputError
from selective_replay.scene.lanes import Lane
from selective_replay.scene.launch import Braking, Launch
from selective_replay.scene.objects import BOX_FIELDS, NO_OBJECTS, Objects
from selective_replay.scene.route import Route, even_steps, lengths_along
from selective_replay.scene.visibility import Visibility

MAX_OBJECTS = 2_000
MAX_PATH_POINTS = 2_000
MAX_CORNERS = 500
MAX_CORNERS_IN_ALL = 20_000
MAX_PREDICTED_POINTS = 20_000
MAX_LAUNCHES = 64
MAX_CROSSING_LENGTH = 500.0
BEYOND_THE_EXIT = 60.0
"""Metres that a route reaches past the crossing's end, where the vehicle may have to stop."""
# Far beyond any map, yet small enough that no product of two values overflows.
MAX_MAGNITUDE = 1e9


class Ego(NamedTuple):
    """The vehicle itself. `x` and `y` are the centre of its footprint."""

    x: float
    y: float
    yaw: float
    speed: float
    length: float
    width: float

    @property
    def position(self) -> complex:
        return complex(self.x, self.y)

    @property
    def heading(self) -> complex:
        return complex(math.cos(self.yaw), math.sin(self.yaw))


@dataclass(frozen=True, eq=False)
class Scene:
    ego: Ego
    path: NDArray[np.float64]
    """Shape (2, points): x and y of the line that the ego means to follow, from its centre on."""
    objects: Objects
    time: float = 0.0
    crossing_length: float = 0.0
    """Metres after which the ego is through. 0 leaves that to the settings."""
    launches: tuple[Launch, ...] = ()
    """The ego may set off in any way between these. None leaves that to the settings."""
    stop_line: float = 0.0
    """Metres until the ego's nose is at the stop line. It is negative beyond the line."""
    going: bool = False
    """Whether the command in force is to go."""
    closed_loop: bool = False
    """Whether the vehicle asks at every step, and can brake or creep. If not, a `go` is final."""
    braking: Braking | None = None
    """How the ego would stop if it were told to now. None leaves that to the settings."""
    route: Route | None = None
    """The ego's footprint along its path, where that is known better than `path` tells."""
    lanes: tuple[Lane, ...] = ()
    """Those that the ego gives way to, where they are known."""
    hidden: Objects = NO_OBJECTS
    """Road users that nobody has seen, but who might be coming where the view is blocked."""
    visibility: Visibility | None = None
    """What is out of sight, for drawing. It is not sent with the scene."""

    def check(self) -> None:
        """Refuse a scene from outside that the encoders or the shield cannot use."""
        objects = self.objects
        if not 2 <= self.path.shape[1] <= MAX_PATH_POINTS:
            raise InputError(
                f"a path needs 2 to {MAX_PATH_POINTS} points, not {self.path.shape[1]}"
            )
        if objects.size > MAX_OBJECTS:
            raise InputError(f"a scene holds at most {MAX_OBJECTS} objects")
        rates = np.concatenate((objects.acceleration, objects.turn_rate))
        values: tuple[Any, ...] = (
            *(self.ego, self.path.ravel(), rates[~np.isnan(rates)], *self.launches),
            *(getattr(objects, name) for name in BOX_FIELDS),
        )
        if not np.abs(np.concatenate(values)).max() < MAX_MAGNITUDE:
            raise InputError("the scene holds NaN, an infinity or a value beyond 1e9")
        if np.minimum(objects.length, objects.width).min(initial=0) < 0:
            raise InputError("an object has a negative size")
        if not 0 <= self.crossing_length <= MAX_CROSSING_LENGTH:
            raise InputError(f"crossing_length should be from 0 to {MAX_CROSSING_LENGTH:g} m")
        if len(self.launches) > MAX_LAUNCHES:
            raise InputError(f"a scene holds at most {MAX_LAUNCHES} launches")
        if any(min(launch.acceleration, launch.speed) < 1e-3 for launch in self.launches):
            raise InputError("a launch needs an acceleration and a speed above 0")

    @property
    def line(self) -> NDArray[np.complex128]:
        """The path's points, each as x + iy."""
        return self.path[0] + 1j * self.path[1]

    def route_from_path(self, pivot: float) -> Route:
        """Return a route on which the path leads the point `pivot` behind the ego's centre."""
        ego, reach = self.ego, self.crossing_length + BEYOND_THE_EXIT
        line = np.concatenate(([ego.position - ego.heading], self.line))
        route = Route.along(line, 1 + even_steps(0, reach), -pivot).after(1)
        # The ego need not stand just as its path would have it.
        route.centre[0] = ego.position
        route.yaw[0] += np.angle(ego.heading * np.exp(-1j * route.yaw[0]))
        return route

    def points_ahead(self, distances: NDArray[np.float64]) -> NDArray[np.complex128]:
        """Return the path's points at `distances` beyond the front bumper, each as x + iy."""
        line = self.line
        return np.interp(distances + self.ego.length / 2, lengths_along(line), line)

    def in_ego_frame(self, points: NDArray[np.complex128]) -> NDArray[np.complex128]:
        """Return points as metres ahead + i metres to the left."""
        return (points - self.ego.position) * self.ego.heading.conjugate()


def nearest_on(line: np.ndarray, point: complex) -> tuple[float, float, complex]:
    """Return how far along the line a point lies, how far from it, and the line's heading there."""
    legs = np.diff(line)
    legs[legs == 0] = 1e-9
    share = ((point - line[:-1]) / legs).real.clip(0, 1)
    leg = (apart := np.abs(line[:-1] + share * legs - point)).argmin()
    lengths = np.abs(legs)
    along = lengths[:leg].sum() + share[leg] * lengths[leg]
    return float(along), float(apart[leg]), complex(legs[leg] / lengths[leg])
