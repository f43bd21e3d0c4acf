"""One wait and the crossing that followed it: where the vehicle was, and how it set off."""

from collections import deque
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from selective_replay.agent.encoders import PATH_DISTANCES
from selective_replay.perception.odometry import Odometry
from selective_replay.perception.poses import interpolated, matrices, yaws
from selective_replay.scene.footprints import Boxes
from selective_replay.scene.launch import Launch
from selective_replay.scene.scene import Ego, lengths_along
from selective_replay.settings.sections import VehicleSettings

PATH_SPACING = 1.0
"""Closer points would add the noise of the positions to the path's length."""
LEAST_ACCELERATION = 0.25
RAMP_SPEEDS = 0.2, 1.2
"""The part of a launch, above the speed of waiting, that is traced back to where it began."""
KNOWN_AFTER = 3
REMEMBERED = 10
SPREAD = 0.05
"""By what share the next launch may lie outside those that were measured."""


class Passage:
    """Distances are along the driven line of the footprint's centre, from where it set off."""

    def __init__(
        self,
        log: Sequence[Odometry],
        left_at: float,
        commanded: bool,
        vehicle: VehicleSettings,
        length: float,
    ) -> None:
        self._vehicle, self.left_at, self.commanded = vehicle, left_at, commanded
        self.log = list(log)
        self._times, self._speeds = np.array([each[:2] for each in self.log]).T
        self._poses = np.array([each.pose for each in self.log])
        self.stopped_at, self.ended_at = self._times[[0, -1]].tolist()

        centres, yaw = centres_of(self._poses, vehicle)
        kept = _spaced(centres.tolist())
        self._line, self._yaws = centres[kept], np.unwrap(yaw[kept])
        latest = np.searchsorted(kept, np.arange(len(centres)), "right") - 1
        beyond = ((centres - self._line[latest]) * np.exp(-1j * self._yaws[latest])).real
        along = lengths_along(self._line)
        origin = np.interp(left_at, self._times, along[latest] + beyond)
        self._along, self._distances = along - origin, along[latest] + beyond - origin

        after = self._times > left_at
        self._launch_times = np.append(0, self._times[after] - left_at)
        self._launch_distances = np.maximum.accumulate(np.append(0, self._distances[after]))
        self._launch_speeds = np.maximum.accumulate(
            np.append(self.speeds(np.array(left_at)), self._speeds[after])
        )
        self.length = length
        self.lanelet: int | None = None

    @property
    def seconds(self) -> float:
        return float(self._time_at(np.array(self.length)))

    def distances(self, times: np.ndarray) -> np.ndarray:
        return np.interp(times, self._times, self._distances)

    def speeds(self, times: np.ndarray) -> np.ndarray:
        """What counts as standing is 0."""
        speeds = np.interp(times, self._times, self._speeds)
        return np.where(speeds > self._vehicle.stop_speed, speeds, 0.0)

    def poses(self, times: np.ndarray) -> np.ndarray:
        return interpolated(times, self._times, self._poses)

    def footprints(self, distances: np.ndarray) -> Boxes:
        heading = np.exp(1j * np.interp(distances, self._along, self._yaws))
        beyond = distances - distances.clip(*self._along[[0, -1]])
        centre = np.interp(distances, self._along, self._line) + beyond * heading
        return Boxes(centre, heading, complex(self._vehicle.length, self._vehicle.width) / 2)

    def ego_and_path(self, time: float) -> tuple[Ego, np.ndarray]:
        vehicle, distance = self._vehicle, self.distances(np.array([time]))
        (centre,), (heading,), *_ = self.footprints(distance)
        speed, yaw = float(self.speeds(np.array(time))), float(np.angle(heading))
        line = np.append(centre, self._line[self._along > distance + PATH_SPACING / 2])
        ego = Ego(centre.real, centre.imag, yaw, speed, vehicle.length, vehicle.width)
        return ego, prolonged(line, self._yaws[-1], vehicle)

    def launch_times(self, distances: np.ndarray, speed: float) -> np.ndarray:
        """Return when the vehicle would have covered each distance, had it set off at `speed`.

        A person's launch gives way to a declared one, since the policy is for the vehicle's own.
        """
        vehicle, first = self._vehicle, self._launch_speeds[0]
        if not self.commanded and vehicle.declares_launch:
            return vehicle.launch(self._ramp()).times(distances, speed)
        if speed > first + vehicle.stop_speed:
            begins = np.interp(speed, self._launch_speeds, self._launch_times)
            skipped = np.interp(begins, self._launch_times, self._launch_distances)
            return self._time_at(distances + skipped) - begins
        if speed < first - vehicle.stop_speed:
            run_up = self._ramp()._replace(speed=first)
            length = (first**2 - speed**2) / (2 * run_up.acceleration)
            later = self._time_at(np.maximum(distances - length, 0))
            return run_up.times(np.minimum(distances, length), speed) + later
        return self._time_at(distances)

    @cached_property
    def launches(self) -> tuple[Launch, ...]:
        """Those between which `launch_times` lies."""
        if not self.commanded and self._vehicle.declares_launch:
            return (self._vehicle.launch(self._ramp()),)
        return self.launch_bounds()

    def launch_bounds(self) -> tuple[Launch, Launch]:
        """Return two launches, one never behind the real one and one never ahead of it."""
        ramp, distances = self._ramp(), np.linspace(0.5, self.length)
        lag = self._time_at(distances) - ramp.times(distances, self._launch_speeds[0])
        return ramp._replace(delay=float(lag.min())), ramp._replace(delay=float(lag.max()))

    def _ramp(self) -> Launch:
        """The mean acceleration over the middle of the launch, and the speed that it reached."""
        first = self._launch_speeds[0]
        top = float(np.interp(self.seconds, self._launch_times, self._launch_speeds))
        speeds = first + (top - first) * np.array([0.2, 0.8])
        begins, ends = np.interp(speeds, self._launch_speeds, self._launch_times)
        acceleration = (speeds[1] - speeds[0]) / max(ends - begins, 1e-3)
        return Launch(float(np.clip(acceleration, 0.1, 20)), max(top, 0.1))

    def _time_at(self, distances: np.ndarray) -> np.ndarray:
        """Beyond the end of the recording, the vehicle keeps its speed."""
        beyond = np.maximum(distances - self._launch_distances[-1], 0)
        times = np.interp(distances, self._launch_distances, self._launch_times)
        return np.where(distances > 0, times + beyond / max(self._speeds[-1], 0.1), 0)


def centres_of(rows: np.ndarray, vehicle: VehicleSettings) -> tuple[np.ndarray, np.ndarray]:
    """Return the footprint's centre, as x + iy, and its yaw, for each of the odometry's poses."""
    poses = matrices(rows)
    centre = poses[:, :2, 3] + vehicle.centre_ahead * poses[:, :2, 0]
    return centre[:, 0] + 1j * centre[:, 1], yaws(poses)


def prolonged(line: np.ndarray, yaw: float, vehicle: VehicleSettings) -> np.ndarray:
    """Return a scene's path. If the line ends before the encoder's last point, it goes straight."""
    line = np.append(line, line[-1] + (PATH_DISTANCES[-1] + vehicle.length) * np.exp(1j * yaw))
    return np.stack((line.real, line.imag))


def set_off_time(log: Sequence[Odometry]) -> float:
    """Return when the speed began the rise with which the log ends."""
    times, speeds = np.array([each[:2] for each in log]).T
    foot = int(np.argmin(speeds - LEAST_ACCELERATION * (times - times[-1])))
    # Noise moves that foot a little, and a line through the ramp does not.
    waiting = np.median(speeds[: foot + 1][times[: foot + 1] > times[foot] - 0.5])
    gained = speeds[foot:] - waiting
    ramp = (RAMP_SPEEDS[0] < gained) & (gained < RAMP_SPEEDS[1])
    if ramp.sum() < 3:
        return float(times[foot])
    acceleration, at_foot = np.polyfit(times[foot:][ramp] - times[foot], gained[ramp], 1)
    shift = np.clip(-at_foot / max(acceleration, LEAST_ACCELERATION), -0.1, 0.3)
    return float(np.clip(times[foot] + shift, times[0], times[-1]))


def _spaced(points: list[complex]) -> list[int]:
    kept = [0]
    for index, point in enumerate(points):
        if abs(point - points[kept[-1]]) >= PATH_SPACING:
            kept.append(index)
    return kept


class MeasuredLaunches:
    def __init__(self, vehicle: VehicleSettings) -> None:
        self._vehicle = vehicle
        self._bounds: deque[tuple[Launch, Launch]] = deque(maxlen=REMEMBERED)

    def add(self, passage: Passage) -> None:
        """How a person sets off says nothing about how the controller does."""
        if passage.commanded == (self._vehicle.mode == "active"):
            self._bounds.append(passage.launch_bounds())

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
