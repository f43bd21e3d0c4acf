"""The motions that are weighed at each step, planned for many states of the ego at once.

`go` drives on to the end of the crossing. The other three end in a stand: `advance` goes on for a
moment first, `creep` slows down to a walking pace for a moment, and `brake` stops at the line, or
at once where it is too late for that.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from selective_replay.crossing.machine import AT_THE_LINE, STANDING_SPEED
from selective_replay.crossing.motion import CREEP_SPEED
from selective_replay.scene.launch import Braking, Launch
from selective_replay.scene.route import Route

ADVANCE_SECONDS = 0.6
CREEP_SECONDS = 1.5
STAND_SECONDS = 3.0
"""For how long a manoeuvre that ends in a stand must be safe there."""
LONG_STAND_SECONDS = 9.0
"""The same for `advance`. Nothing forces that one, so it must not end in anyone's way."""
KNOTS = np.linspace(0, 1, 31) ** 1.5
"""Parts of a manoeuvre's length. They are close together at first, where the ego is slow."""
ROW_SPAN = 1e4
"""More than any manoeuvre's metres or seconds, so that many can be interpolated along one axis."""


class Manoeuvre(IntEnum):
    GO = 0
    ADVANCE = 1
    CREEP = 2
    BRAKE = 3


class Egos(NamedTuple):
    """States of the ego, as parallel arrays, each with how the vehicle sets off and brakes."""

    distance: np.ndarray
    """Along the route, on which the nose is at the stop line at 0."""
    speed: np.ndarray
    acceleration: np.ndarray
    top_speed: np.ndarray
    launch_delay: np.ndarray
    deceleration: np.ndarray
    braking_delay: np.ndarray

    @classmethod
    def of(cls, distance: Any, speed: Any, launch: Launch | np.ndarray, braking: Braking) -> "Egos":
        """`launch` may have an array for each of its fields."""
        columns = np.empty((len(cls._fields), np.size(distance)))
        for column, values in zip(columns, (distance, speed, *launch, *braking), strict=True):
            column[:] = values
        return cls(*columns)

    def only(self, which: Any) -> "Egos":
        return Egos(*(column[which] for column in self))

    @property
    def stopping_distance(self) -> np.ndarray:
        return self.speed * (self.braking_delay + self.speed / (2 * self.deceleration))


class Trajectories(NamedTuple):
    """Where the ego is when. The last axis has the knots, between which the speed is steady."""

    distances: np.ndarray
    times: np.ndarray
    """Seconds from each trajectory's start."""
    ends: np.ndarray
    """Until when it counts. After the last knot, the ego stands."""

    def only(self, which: Any) -> "Trajectories":
        return Trajectories(*(column[which] for column in self))

    def distances_at(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """`rows` number the trajectories, over all the axes but the last."""
        return _interpolated(rows, times, self.times, self.distances)

    def times_at(self, rows: np.ndarray, distances: np.ndarray) -> np.ndarray:
        return _interpolated(rows, distances, self.distances, self.times)


def _interpolated(rows: np.ndarray, at: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    x = x.reshape(-1, x.shape[-1])
    axis = (x + ROW_SPAN * np.arange(len(x))[:, None]).ravel()
    within = np.minimum(np.maximum(at, x[rows, 0]), x[rows, -1])
    return np.interp(within + ROW_SPAN * rows, axis, y.ravel())


def planned(route: Route, length: float, egos: Egos, stop_within: float = np.inf) -> Trajectories:
    """Return each ego's four manoeuvres. It is through at the distance `length`."""
    start, speed, acceleration, top, launch_delay, deceleration, braking_delay = egos
    stop = egos.stopping_distance
    waits = (speed < STANDING_SPEED) & (start > -AT_THE_LINE)
    to_the_line = np.where(waits, 0, np.minimum(-start, stop_within))
    allowed = np.minimum(top, route.speeds(start + speed * ADVANCE_SECONDS))
    later = np.maximum(speed, np.minimum(allowed, speed + acceleration * ADVANCE_SECONDS))
    advance = speed * launch_delay + (speed + later) / 2 * ADVANCE_SECONDS
    advance += later * (braking_delay + np.maximum(launch_delay, 0) + later / (2 * deceleration))
    creeping = np.minimum(CREEP_SPEED, top / 2)

    metres, fastest, delay = np.array(
        (
            (np.maximum(length - start, 0.01), top, launch_delay),
            (
                np.maximum(advance, to_the_line),
                np.where(advance < to_the_line, top, later),
                launch_delay,
            ),
            (
                stop + creeping * CREEP_SECONDS,
                creeping,
                np.where(speed > creeping, braking_delay, launch_delay),
            ),
            (np.maximum(stop, to_the_line), top, braking_delay),
        )
    ).transpose(1, 2, 0)[..., None]
    start, speed, acceleration, deceleration = (
        each[:, None, None] for each in (start, speed, acceleration, deceleration)
    )
    rolled = speed * delay
    ahead = np.maximum(metres - rolled, 0) * KNOTS
    distances = start + np.maximum(rolled + ahead, 0)
    wanted = np.minimum(fastest, route.speeds(distances)) ** 2
    wanted[:, 1:] = np.minimum(wanted, 2 * deceleration * (ahead[..., -1:] - ahead))[:, 1:]
    wanted, gained = (
        np.maximum(wanted, speed**2 - 2 * deceleration * ahead),
        2 * acceleration * ahead,
    )
    wanted[..., :1] = speed**2
    # Where a limit ends, the vehicle must speed up from that limit.
    speeds = np.sqrt(np.minimum.accumulate(wanted - gained, axis=2) + gained)
    seconds = 2 * np.diff(ahead) / (speeds[..., 1:] + speeds[..., :-1] + 1e-9)

    times = np.concatenate((np.zeros_like(delay), delay, delay + seconds.cumsum(axis=2)), axis=2)
    times = np.maximum(times, 0)
    distances = np.concatenate((np.broadcast_to(start, delay.shape), distances), axis=2)
    ends = times[..., -1] + (0, LONG_STAND_SECONDS, STAND_SECONDS, STAND_SECONDS)
    return Trajectories(distances, times, ends)
