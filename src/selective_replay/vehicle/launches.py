"""Measuring when and how a real vehicle sets off."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from selective_replay.perception.odometry import Odometry
from selective_replay.scene.launch import Launch
from selective_replay.settings.sections import VehicleSettings

LEAST_ACCELERATION = 0.25
LONGEST_RAMP = 5.0
"""Seconds in which a vehicle that sets off gets beyond the speed of waiting."""
RAMP_SPEEDS = 0.2, 1.2
"""The part of a launch, above the speed of waiting, that is traced back to where it began."""
KNOWN_AFTER = 3
REMEMBERED = 10
SPREAD = 0.05
"""By what share the next launch may lie outside those that were measured."""


def set_off(log: Sequence[Odometry]) -> tuple[float, float]:
    """Return the time, and the metres travelled, at which the log's last rise in speed began."""
    times, speeds, travelled = np.array([(e.time, e.speed, e.travelled) for e in log]).T
    foot = int(np.argmin(speeds - LEAST_ACCELERATION * (times - times[-1])))
    # Noise moves that foot a little, and a line through the ramp does not.
    waiting = np.median(speeds[: foot + 1][times[: foot + 1] > times[foot] - 0.5])
    gained, time = speeds[foot:] - waiting, times[foot]
    ramp = (RAMP_SPEEDS[0] < gained) & (gained < RAMP_SPEEDS[1])
    if ramp.sum() >= 3:
        acceleration, at_foot = np.polyfit(times[foot:][ramp] - time, gained[ramp], 1)
        time += np.clip(-at_foot / max(acceleration, LEAST_ACCELERATION), -0.1, 0.3)
    time = np.clip(time, times[0], times[-1])
    return float(time), float(np.interp(time, times, travelled))


def launch_bounds(
    times: np.ndarray, distances: np.ndarray, speeds: np.ndarray
) -> tuple[Launch, Launch]:
    """Return two launches, one never behind the real one and one never ahead of it.

    The samples run from setting off to the crossing's end, and count from the first.
    """
    distances, speeds = np.maximum.accumulate(distances), np.maximum.accumulate(speeds)
    middle = speeds[0] + (speeds[-1] - speeds[0]) * np.array([0.2, 0.8])
    begins, ends = np.interp(middle, speeds, times)
    acceleration = (middle[1] - middle[0]) / max(ends - begins, 1e-3)
    ramp = Launch(float(np.clip(acceleration, 0.1, 20)), max(float(speeds[-1]), 0.1))
    marks = np.linspace(0.5, distances[-1])
    lag = np.interp(marks, distances, times) - ramp.times(marks, speeds[0])
    return ramp._replace(delay=float(lag.min())), ramp._replace(delay=float(lag.max()))


class MeasuredLaunches:
    def __init__(self, vehicle: VehicleSettings) -> None:
        self._vehicle = vehicle
        self._bounds: deque[tuple[Launch, Launch]] = deque(maxlen=REMEMBERED)

    def add(self, bounds: tuple[Launch, Launch]) -> None:
        self._bounds.append(bounds)

    @property
    def known(self) -> bool:
        return len(self._bounds) >= KNOWN_AFTER

    @property
    def expected(self) -> tuple[Launch, ...]:
        """The launches between which the next one should lie."""
        measured = tuple(
            Launch(launch.acceleration * factor, launch.speed * factor, launch.delay)
            for bounds in self._bounds
            for factor, launch in zip((1 + SPREAD, 1 - SPREAD), bounds, strict=True)
        )
        return measured if self.known else (*self._vehicle.launches, *measured)

    def __str__(self) -> str:
        accelerations, speeds, _ = zip(*self.expected, strict=True)
        return (
            f"{'measured' if self.known else 'assumed'}: {min(accelerations):.1f} to "
            f"{max(accelerations):.1f} m/s2, up to {min(speeds):.1f} to {max(speeds):.1f} m/s"
        )
