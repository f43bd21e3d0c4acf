"""The present scene of a live vehicle, from its newest odometry, path, objects and transforms."""

from collections import deque
from typing import Any

import numpy as np

from selective_replay.drives.crossing import centres_of, prolonged
from selective_replay.drives.frames import Frames
from selective_replay.drives.moments import objects_at
from selective_replay.drives.objects import Sighting
from selective_replay.drives.poses import frame_name
from selective_replay.drives.stops import Motion, breaks
from selective_replay.drives.tracking import Tracker, View
from selective_replay.drives.views import views_of
from selective_replay.driving.scene import MAX_MAGNITUDE, MAX_PATH_POINTS, Ego, Scene
from selective_replay.errors import InputError
from selective_replay.sections import Vehicle

RECENT_SECONDS = 2.0
MAX_RECENT = 2000
MAX_OFF_PATH = 3.0
MAX_POSES = 10_000


class Surroundings:
    def __init__(self, vehicle: Vehicle, twist_frame: str) -> None:
        self._vehicle, self._twist_frame = vehicle, twist_frame
        self.frames = Frames()
        self._motions: deque[Motion] = deque(maxlen=MAX_RECENT)
        self._path: tuple[str, np.ndarray] | None = None
        self._view: View | None = None
        self._tracker = Tracker(twist_frame == "none")

    def add_motion(self, motion: Motion) -> bool:
        """Return whether it follows on from the one before."""
        follows = bool(self._motions) and not breaks(self._motions[-1], motion)
        if not follows:
            self._start_afresh()
        self._motions.append(motion)
        while motion.time - self._motions[0].time > RECENT_SECONDS:
            self._motions.popleft()
        return follows

    def add_objects(self, sighting: Sighting) -> None:
        if not self._motions or (self._view and sighting.time <= self._view.time):
            return
        now, frame = self._motions[-1].time, self._update_frames()
        if abs(sighting.time - now) > RECENT_SECONDS:
            raise InputError(f"its stamp is {sighting.time - now:+.3g} s from the odometry's")
        arguments = self.frames, frame, self._centres, self._tracker, self._twist_frame
        self._view = next(iter(views_of([sighting], *arguments)), self._view)

    def add_path(self, message: Any) -> None:
        self._path = None  # The old one no longer holds, even if this one is refused.
        if len(message.poses) > MAX_POSES:
            raise InputError(f"a path has at most {MAX_POSES:,} poses")
        places = (each.pose.position for each in message.poses)
        points = np.array([(place.x, place.y, place.z, 1) for place in places])
        if not (np.abs(points) < MAX_MAGNITUDE).all():
            raise InputError("it holds NaN, an infinity or a value beyond 1e9")
        if len(points) > 1:
            self._path = frame_name(message.header.frame_id), points

    def scene(self, needs_path: bool = True) -> Scene:
        """Raise `InputError` with what is lacking. Without `needs_path`, it goes straight on."""
        motion, vehicle = self._motions[-1], self._vehicle
        objects = self._view and objects_at(self._view, motion.time)
        if self._view is None or objects is None:
            raise InputError("no recent objects")
        (centre,), (yaw,) = centres_of(np.array([motion.pose]), vehicle)
        ego = Ego(centre.real, centre.imag, yaw, abs(motion.speed), vehicle.length, vehicle.width)
        line = self._line_ahead(centre) if needs_path else centre + np.exp(1j * yaw) * np.arange(2)
        path = prolonged(line, np.angle(line[-1] - line[-2]), vehicle)
        return Scene(ego, path, objects, self._view.ids)

    def _start_afresh(self) -> None:
        self._motions.clear()
        self._view, self._tracker = None, Tracker(self._twist_frame == "none")

    def _centres(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nearest = [min(self._motions, key=lambda m: abs(m.time - time)).pose for time in times]
        return centres_of(np.array(nearest), self._vehicle)

    def _update_frames(self) -> str:
        """Return the odometry's frame."""
        link = self._motions[-1].link
        self.frames.set_link(link, ((motion.time, motion.pose) for motion in self._motions))
        return link[0]

    def _line_ahead(self, centre: complex) -> np.ndarray:
        if self._path is None:
            raise InputError("no path")
        frame, points = self._path
        now = np.array([self._motions[-1].time])
        x, y, *_ = self.frames.between(frame, self._update_frames(), now)[0] @ points.T
        line = x + 1j * y
        line = line[np.append(True, np.diff(line) != 0)]
        legs = np.diff(line)
        with np.errstate(invalid="ignore"):
            along = ((centre - line[:-1]) / legs).real.clip(0, 1)
        apart = np.abs(line[:-1] + along * legs - centre)
        if not apart.min(initial=np.inf) < MAX_OFF_PATH:
            raise InputError(f"the path does not come within {MAX_OFF_PATH:g} m of the vehicle")
        leg = int(apart.argmin())
        # A path often begins at the front bumper, a little ahead.
        ahead = line[leg + (along[leg] > 0) :][: MAX_PATH_POINTS - 2]
        line = np.append(centre, ahead)
        if np.abs(np.diff(line)).sum() < self._vehicle.crossing_length:
            raise InputError("the path ends within vehicle.crossing_length")
        return line
