"""The present scene of a live vehicle, from its newest odometry, path, objects and transforms."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from selective_replay.agent.encoders import PATH_DISTANCES
from selective_replay.errors import InputError
from selective_replay.maps.road_map import YieldLine
from selective_replay.perception.detections import Detections
from selective_replay.perception.frames import Frames
from selective_replay.perception.messages import PATH_KINDS, TRAJECTORY
from selective_replay.perception.messages.autoware import speeds_of
from selective_replay.perception.messages.occupancy_grid import MAX_AGE, read_grid
from selective_replay.perception.odometry import MAX_GAP, Odometry
from selective_replay.perception.poses import frame_name, matrices, seconds
from selective_replay.perception.tracking import Tracker
from selective_replay.scene.prediction import moved_on
from selective_replay.scene.route import UNLIMITED, Route, lengths_along
from selective_replay.scene.scene import BEYOND_THE_EXIT, MAX_MAGNITUDE, MAX_PATH_POINTS, Ego, Scene
from selective_replay.scene.views import TrackedObjects
from selective_replay.scene.visibility import Grid
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.moments import MAX_VIEW_AGE
from selective_replay.vehicle.passes import MAX_LOG_SECONDS
from selective_replay.vehicle.plans import MAX_OFF_PATH, Plan

RECENT_SECONDS = 2.0
MAX_RECENT = 2000
MAX_VIEWS, MAX_VIEWED_OBJECTS = 5000, 500_000
JOINING = 6.0
"""A vehicle that is a metre beside its path is taken to reach it after so many metres."""
ASKEW = np.radians(60)
MAX_POSES = 10_000


class Surroundings:
    def __init__(self, vehicle: VehicleSettings, twist_frame: str) -> None:
        self._vehicle, self._twist_frame = vehicle, twist_frame
        self.frames = Frames()
        self._recent: deque[Odometry] = deque(maxlen=MAX_RECENT)
        self._path: tuple[str, np.ndarray] | None = None
        self._speeds: np.ndarray | None = None
        self._followed: Plan | None = None
        self._grid: Grid | None = None
        self._start_afresh()

    def add_odometry(self, odometry: Odometry) -> None:
        if not odometry.follows:
            self._start_afresh()
        self._recent.append(odometry)
        while odometry.time - self._recent[0].time > RECENT_SECONDS:
            self._recent.popleft()

    def add_objects(self, detections: Detections) -> TrackedObjects | None:
        """Return the new view, unless the message is out of order or there is no odometry."""
        time, views = detections.time, self.views
        if not self._recent or (views and 0 <= views[-1].time - time <= RECENT_SECONDS):
            return None
        # One stamp from the future would keep out all the messages up to it.
        if not -RECENT_SECONDS <= (lead := time - self._recent[-1].time) <= MAX_GAP:
            raise InputError(f"its stamp is {lead:+.3g} s from the odometry's")
        # An empty list says the same in any frame, and often names none.
        transform = self._from(detections.frame, time) if detections.names else np.eye(4)
        base = matrices(np.array([self._nearest(time).pose]))[0]
        if views and any((last := views[-1].objects).paths):  # Only the newest are of use.
            views[-1] = views[-1]._replace(objects=last._replace(paths=np.empty(last.size, object)))
        view = self._tracker.follow(detections, transform, base)._replace(grid=self.grid())
        views.append(view)
        self._viewed_objects += view.objects.size
        while (
            time - views[0].time > MAX_LOG_SECONDS
            or len(views) > MAX_VIEWS
            or self._viewed_objects > MAX_VIEWED_OBJECTS
        ):
            self._viewed_objects -= views.popleft().objects.size
        return view

    def add_grid(self, _: str, message: Any) -> None:
        grid = read_grid(message)
        if not self._recent:
            return
        if abs(lead := grid.time - self._recent[-1].time) > MAX_AGE:
            raise InputError(f"its stamp is {lead:+.3g} s from the odometry's")
        self._grid = grid.placed(self._from(grid.frame, grid.time))

    def grid(self) -> Grid | None:
        """Return the newest one, unless it is too old."""
        grid = self._grid
        return grid if grid and abs(self._recent[-1].time - grid.time) <= MAX_AGE else None

    def add_path(self, kind: str, message: Any) -> None:
        self._path = None  # The old one no longer holds, even if this one is refused.
        if len(poses := PATH_KINDS[kind](message)) > MAX_POSES:
            raise InputError(f"a path has at most {MAX_POSES:,} poses")
        places = (each.pose.position for each in poses)
        points = np.array([(place.x, place.y, place.z, 1) for place in places])
        if not (np.abs(points) < MAX_MAGNITUDE).all():
            raise InputError("it holds NaN, an infinity or a value beyond 1e9")
        if len(points) > 1:
            self._path = frame_name(message.header.frame_id), points
            self._speeds = speeds_of(message) if kind == TRAJECTORY else None
            with suppress(InputError):  # The next scene tries again, and says what is wrong.
                self._pin_path(seconds(message.header.stamp))

    def ego(self, time: float) -> Ego:
        odometry, vehicle = self._nearest(time), self._vehicle
        ahead = vehicle.centre_ahead + odometry.speed * (time - odometry.time)
        centre, yaw = odometry.position + ahead * odometry.heading, np.angle(odometry.heading)
        return Ego(
            centre.real, centre.imag, yaw, abs(odometry.speed), vehicle.length, vehicle.width
        )

    def scene(
        self,
        length: float,
        otherwise: np.ndarray | None = None,
        oldest: float = MAX_VIEW_AGE,
        lines: Sequence[YieldLine] = (),
    ) -> Scene:
        """Raise `InputError` with what is lacking. The path must reach `length` metres.

        A crossing that is under way gives the line that it set off along, for if there is no path.
        A path that ends early goes on along one of the map's `lines`.
        """
        now = self._recent[-1].time
        if not self.views or abs(age := now - self.views[-1].time) > oldest:
            raise InputError("no recent objects")
        ego, objects = self.ego(now), moved_on(self.views[-1].objects, age)
        try:
            plan = self._plan(now, length + BEYOND_THE_EXIT).completed(lines)
            line, self._followed = _line_ahead(plan.line, ego, length), plan
        except InputError:
            if otherwise is None:
                raise
            line = (
                _line_ahead(otherwise, ego, 0)
                if length
                else ego.position + ego.heading * np.arange(2)
            )
        # If the line ends before the encoder's last point, it goes straight on.
        onward = np.exp(1j * np.angle(line[-1] - line[-2]))
        line = np.append(line, line[-1] + (PATH_DISTANCES[-1] + ego.length) * onward)
        return Scene(ego, np.stack((line.real, line.imag)), objects, now, length)

    def route(self, scene: Scene, lines: Sequence[YieldLine]) -> Route | None:
        """Return the newest scene's route with the speeds on it, if anything limits those."""
        vehicle, plan, now = self._vehicle, self._followed, self._recent[-1]
        has_speeds, lateral = plan and plan.speeds is not None, vehicle.lateral_acceleration
        if not (has_speeds or lateral):
            return None
        route = scene.route_from_path(vehicle.centre_ahead)
        if not (plan and has_speeds):
            return route.limited(route.curve_speeds(lateral or np.inf), vehicle.deceleration)
        metres = plan.place_of(now.position, now.heading) + route.distance
        mapped = min((line.speed_limit for line in lines), default=UNLIMITED)
        gently = min(vehicle.deceleration, vehicle.launch().acceleration)
        return route.limited(plan.speeds_at(metres, mapped, vehicle), gently)

    def planned(self) -> np.ndarray | None:
        with suppress(InputError):
            return self._plan(self._recent[-1].time).line if self._recent else None
        return None

    def _start_afresh(self) -> None:
        self._recent.clear()
        self._tracker = Tracker(self._vehicle, self._twist_frame)
        self._viewed_objects = 0
        self._grid = None
        self.views: deque[TrackedObjects] = deque()
        """Those of the last wait and crossing. After a break in the odometry it is a new deque."""

    def _nearest(self, time: float) -> Odometry:
        return min(self._recent, key=lambda each: abs(each.time - time))

    def _from(self, frame: str, time: float) -> np.ndarray:
        """Return the transform into the odometry's frame."""
        link = self._recent[-1].link
        self.frames.set_link(link, ((each.time, each.pose) for each in self._recent))
        transform = self.frames.between(frame, link[0], np.array([time]))[0]
        if not np.isfinite(transform).all():
            raise InputError(f"the transform from '{frame}' is not known for that time")
        return transform

    def _pin_path(self, time: float) -> None:
        """A path in one of the vehicle's own frames must not move on with it."""
        if self._path and self._recent:
            (frame, points), link = self._path, self._recent[-1].link
            if frame != link[0]:
                transform = self._from(frame, time)
                if link[::-1] in self.frames.route(frame, link[0]):
                    self._path = link[0], points @ transform.T

    def _plan(self, time: float, ahead: float = 0.0) -> Plan:
        if self._path is None:
            raise InputError("no path")
        self._pin_path(time)
        frame, points = self._path
        x, y, *_ = self._from(frame, time) @ points.T
        now = self._recent[-1]
        return Plan(x + 1j * y, self._speeds).around(now.position, now.heading, ahead)


def _line_ahead(line: np.ndarray, ego: Ego, length: float) -> np.ndarray:
    """Return the ego's centre, and the part of the line that lies ahead of it."""
    line = line[np.append(True, np.diff(line) != 0)]
    legs = np.diff(line)
    share = ((ego.position - line[:-1]) / legs).real.clip(0, 1)
    apart = line[:-1] + share * legs - ego.position
    if not np.abs(apart).min(initial=np.inf) < MAX_OFF_PATH:
        raise InputError(f"the path does not come within {MAX_OFF_PATH:g} m of the vehicle")
    leg, along = int(np.abs(apart).argmin()), lengths_along(line)
    along -= along[leg] + share[leg] * abs(legs[leg])
    # A path often begins at the front bumper, a little ahead.
    if along[-1] + abs(apart[leg]) < length or along[-1] <= 0:
        raise InputError("the path ends within the crossing: see vehicle.crossing_length")
    if abs(np.angle(np.diff(np.interp((0, 2), along, line))[0] / ego.heading)) > ASKEW:
        raise InputError("the path does not lead the way that the odometry's orientation faces")
    joins = min(JOINING * abs((apart[leg] / ego.heading).imag), along[-1] / 2)
    ahead = np.append(np.interp(joins, along, line), line[along > joins])
    ahead = ahead[np.abs(ahead - ego.position) > 1e-3][: MAX_PATH_POINTS - 2]
    return np.append(ego.position, ahead)
