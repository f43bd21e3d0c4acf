"""Finding each stop, and the crossing that follows it, in odometry."""

import math
from collections import deque
from typing import Any, NamedTuple

from selective_replay.drives.frames import Link
from selective_replay.drives.poses import Row, frame_name, pose_row, seconds
from selective_replay.driving.conflicts import PATH_DISTANCES
from selective_replay.driving.scene import MAX_MAGNITUDE
from selective_replay.errors import InputError
from selective_replay.sections import Vehicle

MAX_GAP = 0.5
"""Seconds without odometry after which we no longer know what the vehicle did."""
MAX_JUMP = 2.0
CREEP = 0.5
"""Metres that the vehicle may move within one stop."""
MAX_WAIT = 60.0
MAX_CROSSING = 30.0


class Motion(NamedTuple):
    time: float
    speed: float
    pose: Row
    link: Link


def read_odometry(message: Any) -> Motion:
    pose, header = message.pose.pose, message.header
    row = pose_row(pose.position, pose.orientation)
    speed = message.twist.twist.linear.x  # The twist is in the child frame, so x is ahead.
    if not sum(map(abs, row)) + abs(speed) < MAX_MAGNITUDE:
        raise InputError("it holds NaN, an infinity or a value beyond 1e9")
    link = frame_name(header.frame_id), frame_name(message.child_frame_id) or "base_link"
    return Motion(seconds(header.stamp), speed, row, link)


class StopFinder:
    """Hands over a stop with its crossing, once enough of the path has been driven."""

    def __init__(self, vehicle: Vehicle) -> None:
        self._vehicle = vehicle
        self._wanted = max(vehicle.crossing_length, PATH_DISTANCES[-1] + vehicle.length / 2 + 1)
        self._motions: deque[Motion] = deque()
        self._travelled = 0.0
        self.stops = 0

    @property
    def under_way(self) -> bool:
        return bool(self._motions)

    @property
    def is_new(self) -> bool:
        return len(self._motions) == 1

    def add(self, motion: Motion) -> list[Motion]:
        """Return the odometry of a whole stop and crossing, or nothing."""
        found: list[Motion] = []
        standing = abs(motion.speed) <= self._vehicle.stop_speed
        if self._motions:
            last = self._motions[-1]
            if -MAX_GAP < motion.time - last.time <= 0:  # Repeated, or out of order.
                return found
            if breaks(last, motion) or (standing and _apart(self._origin, motion) > CREEP):
                found = self.finish()
            else:
                self._travelled += (motion.time - last.time) * (motion.speed + last.speed) / 2
        if standing:
            self._stand(motion)
        elif self._motions:
            self._motions.append(motion)
            too_slow = motion.time - self._stood_until > MAX_CROSSING
            if too_slow or not -CREEP < self._travelled < self._wanted:
                found = self.finish()
        return found

    def finish(self) -> list[Motion]:
        """End the present stop. It counts only if the vehicle got across."""
        crossed = self._travelled >= self._vehicle.crossing_length
        found = list(self._motions) if crossed else []
        self._motions.clear()
        self._travelled = 0.0
        return found

    def _stand(self, motion: Motion) -> None:
        if not self._motions:
            self._origin = motion
            self.stops += 1
        self._motions.append(motion)
        self._travelled, self._stood_until = 0.0, motion.time
        while motion.time - self._motions[0].time > MAX_WAIT:
            self._motions.popleft()


def breaks(last: Motion, motion: Motion) -> bool:
    """Whether we no longer know what the vehicle did between the two."""
    elapsed = motion.time - last.time
    jumped = _apart(last, motion) > MAX_JUMP + abs(motion.speed) * elapsed
    return jumped or not 0 < elapsed <= MAX_GAP or motion.link != last.link


def _apart(one: Motion, other: Motion) -> float:
    return math.dist(one.pose[:2], other.pose[:2])
