"""How the ego sets off along its path, and how it stops."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

SLUGGISH_ACCELERATION = 1.0
"""Autoware's stock launch. Its limit on jerk costs a further 0.5 s."""
SLUGGISH_SHARE = 0.75
SLUGGISH_DELAY = 0.7


class Launch(NamedTuple):
    """After a delay, a steady acceleration up to a speed."""

    acceleration: float
    speed: float
    delay: float = 0.0

    def times(self, distances: np.ndarray, start_speed: float = 0.0) -> np.ndarray:
        """Return when the vehicle has covered each distance."""
        start = min(start_speed, self.speed)
        ramp = np.minimum(distances, (self.speed**2 - start**2) / (2 * self.acceleration))
        on_ramp = (np.sqrt(start**2 + 2 * self.acceleration * ramp) - start) / self.acceleration
        return self.delay + on_ramp + (distances - ramp) / self.speed

    def distances(self, times: np.ndarray) -> np.ndarray:
        """Return how far the vehicle has come from rest, at each time."""
        moving = np.maximum(times - self.delay, 0)
        ramp = np.minimum(moving, self.speed / self.acceleration)
        return self.acceleration * ramp**2 / 2 + self.speed * (moving - ramp)

    def speed_after(self, seconds: float) -> float:
        return min(self.speed, self.acceleration * max(0.0, seconds - self.delay))

    def after(self, seconds: float) -> "Launch":
        """Return what is left of it once this much time has passed."""
        return self._replace(delay=max(0.0, self.delay - seconds))

    @property
    def sluggish(self) -> "Launch":
        """The slowest that a vehicle is expected to be if this is what its owner declares."""
        acceleration = min(SLUGGISH_ACCELERATION, SLUGGISH_SHARE * self.acceleration)
        return Launch(acceleration, self.speed, SLUGGISH_DELAY)


def arrival_times(
    launches: Sequence[Launch], distances: np.ndarray, start_speed: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the earliest and the latest time at each distance, over all of the launches."""
    times = np.array([launch.times(distances, start_speed) for launch in launches])
    earliest = times.min(axis=0)
    if start_speed > 0:  # It may roll on through its delay.
        earliest = np.minimum(earliest, distances / start_speed)
    return np.where(distances > 0, earliest, 0).clip(min=0), times.max(axis=0).clip(min=0)


class Braking(NamedTuple):
    """After a delay, in which the vehicle keeps its speed, a steady deceleration."""

    deceleration: float
    delay: float = 0.0

    def distance(self, speed: float) -> float:
        return max(0.0, speed * self.delay + speed**2 / (2 * self.deceleration))
