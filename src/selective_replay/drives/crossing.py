"""How the vehicle set off from one stop: when, along which path, and how fast."""

from collections.abc import Sequence

import numpy as np

from selective_replay.drives.poses import interpolated, matrices, yaws
from selective_replay.drives.stops import Motion
from selective_replay.driving.conflicts import PATH_DISTANCES
from selective_replay.driving.scene import Ego
from selective_replay.sections import Vehicle

PATH_SPACING = 1.0
RAMP_SPEED = 1.0
"""The first metre a second of setting off is traced back to find when it began."""


class Crossing:
    def __init__(self, motions: Sequence[Motion], vehicle: Vehicle) -> None:
        self._vehicle = vehicle
        self._times = times = np.array([motion.time for motion in motions])
        self._poses = np.array([motion.pose for motion in motions])
        speeds = np.array([motion.speed for motion in motions])
        last_standing = np.flatnonzero(np.abs(speeds) <= vehicle.stop_speed)[-1]
        self.stopped_at: float = times[0]
        self.left_at = max(times[0], _set_off(times[last_standing:], speeds[last_standing:]))

        # By the speeds, as noise in the positions would add to the length at every sample.
        steps = np.diff(times) * (speeds[1:] + speeds[:-1]) / 2
        travelled = np.append(0, steps.cumsum())
        travelled -= np.interp(self.left_at, times, travelled)
        moving = times > self.left_at
        when = np.append(self.left_at, times[moving])
        far = np.maximum.accumulate(np.append(0, travelled[moving]))
        self.seconds: float = np.interp(vehicle.crossing_length, far, when) - self.left_at

        line, yaw = self.centres(np.interp(np.arange(0, far[-1], PATH_SPACING), far, when))
        self.ego = Ego(line[0].real, line[0].imag, yaw[0], 0.0, vehicle.length, vehicle.width)
        self.path = prolonged(line, yaw[-1], vehicle)

    def centres(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where the footprint's centre was, as x + iy, and its yaw."""
        return centres_of(interpolated(times, self._times, self._poses), self._vehicle)


def centres_of(rows: np.ndarray, vehicle: Vehicle) -> tuple[np.ndarray, np.ndarray]:
    """Return the footprint's centre, as x + iy, and its yaw, for each of the odometry's poses."""
    poses = matrices(rows)
    centre = poses[:, :2, 3] + vehicle.centre_ahead * poses[:, :2, 0]
    return centre[:, 0] + 1j * centre[:, 1], yaws(poses)


def prolonged(line: np.ndarray, yaw: float, vehicle: Vehicle) -> np.ndarray:
    """Return a scene's path. If the line ends before the encoder's last point, it goes straight."""
    line = np.append(line, line[-1] + (PATH_DISTANCES[-1] + vehicle.length) * np.exp(1j * yaw))
    return np.stack((line.real, line.imag))


def _set_off(times: np.ndarray, speeds: np.ndarray) -> float:
    """Return when the speed began to rise, which was before it passed `stop_speed`."""
    ramp = max(2, int(np.argmax(speeds >= speeds[0] + RAMP_SPEED)) + 1)
    acceleration, speed = np.polyfit(times[:ramp] - times[0], speeds[:ramp], 1)
    early = speed / acceleration if acceleration > 0 else 0.0
    return times[0] - float(np.clip(early, times[0] - times[1], 0.5))
