"""From the odometry of one pass to a clip: the way that was driven, and how the vehicle set off."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from selective_replay.crossing.actions import GO, STEP_SECONDS, Result
from selective_replay.crossing.clip import Clip, Step
from selective_replay.crossing.compliance import RealVehicle
from selective_replay.crossing.machine import AT_THE_LINE
from selective_replay.crossing.motion import Limits
from selective_replay.maps.give_way import is_taken
from selective_replay.maps.road_map import YieldLine
from selective_replay.perception.odometry import Odometry
from selective_replay.perception.poses import interpolated, matrices, yaws
from selective_replay.scene.launch import Launch
from selective_replay.scene.route import UNLIMITED, Route, even_steps, lengths_along
from selective_replay.scene.scene import BEYOND_THE_EXIT
from selective_replay.scene.views import TrackedObjects
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.blind_spots import with_blind_spots
from selective_replay.vehicle.launches import launch_bounds, set_off
from selective_replay.vehicle.passes import Pass
from selective_replay.vehicle.places import APPROACH_METRES

PATH_SPACING = 1.0
"""Closer points would add the noise of the positions to the path's length."""
MAX_ROLL = 20.0
"""Metres before the place of setting off, beyond which a slow vehicle is not yet waiting."""
REACHED, SHORTEST_RAMP = 0.85, 1.5
"""A launch is over at this share of a planned speed. One to fewer m/s than these tells nothing."""


class Passage:
    """Distances are along the driven line of the footprint's centre, and 0 at the stop line."""

    def __init__(self, passed: Pass, vehicle: VehicleSettings) -> None:
        self._vehicle, self._real = vehicle, RealVehicle.of(vehicle, passed.commanded)
        self.passed = passed
        self._site, self._decisions = passed.site, list(passed.decisions)
        self.log, self.result, self.commanded = (
            list(passed.odometry),
            passed.result,
            passed.commanded,
        )
        columns = np.array([(each.time, each.speed, each.travelled) for each in self.log]).T
        self._times, self._speeds, self._travelled = columns
        self._poses = np.array([each.pose for each in self.log])
        self._centres, yaw = _centres_of(self._poses, vehicle)
        self.route, self._distances = self._trace(yaw, passed.onward)

    @cached_property
    def yield_line(self) -> YieldLine | None:
        """A person need not take the way that was planned, and a bag's plan is not read."""
        driven = self.route.centre[self.route.distance < self._site.exit - self._site.line + 1]
        return next((line for line in self._site.yield_lines if is_taken(line, driven)), None)

    @property
    def gave_way(self) -> bool:
        """False if the vehicle took a way across on which the map gives it priority."""
        return bool(self.yield_line or not self._site.yield_lines)

    @property
    def length(self) -> float:
        length, line = self._site.exit - self._site.line, self.yield_line
        return min(length, line.exit - line.stop + self._vehicle.length) if line else length

    @cached_property
    def left_at(self) -> float:
        """When the vehicle last set off before the junction, or else when it passed the line."""
        if self._last_go is not None:
            return float(self._times[self._last_go])
        if self._rise is not None:
            return set_off(self.log[: self._rise + 1])[0]
        return float(self._times[np.flatnonzero(self._distances <= 0).max(initial=0)])

    @property
    def waits_from(self) -> float:
        """When it began to wait. For a vehicle that never did, that is `left_at`."""
        reach = AT_THE_LINE if self._site.yield_lines else MAX_ROLL
        waiting = (self._speeds <= self._real.waiting_speed) & (self._distances >= -reach)
        return float(self._times[waiting].min(initial=self.left_at))

    @property
    def has_waited(self) -> bool:
        return bool(self.speeds(self.waits_from) <= self._real.waiting_speed)

    @property
    def mark(self) -> Odometry:
        """One of its messages, which is the same however a recording is cut."""
        if line := self.yield_line:
            marked = int(np.abs(self._centres - line.at(line.exit)).argmin())
        else:
            marked = self._rise or 0  # If it never waited, the log begins with the request.
        return self.log[marked]

    @cached_property
    def launch_bounds(self) -> tuple[Launch, Launch] | None:
        """Those between which it set off. None unless it waited, and then went without a pause."""
        after = np.flatnonzero(self._times > self.left_at)
        after = after[: np.searchsorted(self._distances[after], self.length) + 1]
        first = float(self.speeds(self.left_at))
        if self.result is not Result.SUCCESS or first > self._real.waiting_speed or not len(after):
            return None
        if self.commanded and not self._goes[after].all():
            return None
        speeds = np.append(first, self._speeds[after])
        if (speeds < np.maximum.accumulate(speeds) / 2 - self._real.standing_speed).any():
            return None
        distances = self._distances[after] - self.distances(self.left_at)
        times = self._times[after] - self.left_at
        samples = np.array((np.append(0, times), np.append(0, distances), speeds))
        top, planned = self._vehicle.launch().speed, self.route.speeds(self._distances[after]).min()
        if planned >= top or not (reached := speeds >= REACHED * planned).any():
            return launch_bounds(*samples)
        # The route held it back, and the next place's will be another. Only the ramp is its own.
        if planned < SHORTEST_RAMP or reached.argmax() < 2:
            return None
        early, late = launch_bounds(*samples[:, : reached.argmax() + 1])
        return early._replace(speed=top), late._replace(speed=top)

    def distances(self, times: np.ndarray | float) -> np.ndarray:
        return np.interp(times, self._times, self._distances)

    def speeds(self, times: np.ndarray | float) -> np.ndarray:
        """What counts as standing is 0."""
        speeds = np.interp(times, self._times, self._speeds)
        return np.where(speeds > self._real.standing_speed, speeds, 0.0)

    def poses(self, times: np.ndarray) -> np.ndarray:
        return interpolated(times, self._times, self._poses)

    def clip(self, views: Sequence[TrackedObjects]) -> Clip:
        vehicle, launch = self._vehicle, self._launch()
        clip = Clip(
            route=self.route,
            length=self.length,
            size=complex(vehicle.length, vehicle.width),
            launch=launch,
            braking=Limits.of(vehicle, launch).braking(0.0),
            steps=self._steps(),
            seen=views,
            result=self.result,
            margin=vehicle.margin,
            lanes=self.yield_line.lanes if self.yield_line else (),
        )
        return with_blind_spots(clip, vehicle)

    @cached_property
    def _goes(self) -> np.ndarray:
        return np.array([bool(each and each.action == GO) for each in self._decisions])

    @cached_property
    def _last_go(self) -> int | None:
        """The odometry at which we last told the vehicle to go, short of the junction."""
        goes = ~self._goes[:-1] & self._goes[1:] & (self._travelled[:-1] < self._site.entry)
        return int(np.flatnonzero(goes)[-1]) if self.commanded and goes.any() else None

    @cached_property
    def _rise(self) -> int | None:
        """The first odometry that is clearly faster than the last wait at the line."""
        near = (self._distances > -AT_THE_LINE) & (self._travelled < self._site.entry)
        slow = np.flatnonzero(near & (self._speeds <= self._real.waiting_speed))
        fast = np.flatnonzero(self._speeds > self._real.set_off_speed)
        fast = fast[fast > slow[-1]] if len(slow) else fast[:0]
        return int(fast[0]) if len(fast) else None

    def _launch(self) -> Launch:
        """A person's launch gives way to a declared one, since the policy is for the vehicle's."""
        vehicle, bounds = self._vehicle, self.launch_bounds
        measured = bounds and bounds[0]._replace(delay=(bounds[0].delay + bounds[1].delay) / 2)
        if measured and (self.commanded or not vehicle.declares_launch):
            return measured
        return Limits.of(vehicle, vehicle.launch(measured or vehicle.launch())).launch()

    def _steps(self) -> list[Step]:
        """They are a step apart, and one of them is at `left_at`."""
        first, last = (self._times[[0, -1]] - self.left_at) / STEP_SECONDS
        times = self.left_at + STEP_SECONDS * np.arange(np.ceil(first - 1e-3), last + 1e-3)
        distances = self.distances(times)
        if self.result is Result.SUCCESS:
            end = np.searchsorted(np.maximum.accumulate(distances), self.length) + 1
            times, distances = times[:end], distances[:end]
        following = np.searchsorted(self._times, times + 1e-4).clip(max=len(self.log) - 1)
        decisions = (self._decisions[each] if self.commanded else None for each in following)
        exact = np.interp(times, self._times, self._speeds).clip(min=0)
        speeds = np.where(times > self.left_at, exact, self.speeds(times))
        return list(map(Step, times.tolist(), distances.tolist(), speeds.tolist(), decisions))

    def _trace(self, yaw: np.ndarray, onward: Route | None) -> tuple[Route, np.ndarray]:
        """Return the route and each odometry's distance. Beyond its ends, the way is straight."""
        centres, site = self._centres, self._site
        kept = _spaced(centres.tolist())
        line, yaw = centres[kept], yaw[kept]
        latest = np.searchsorted(kept, np.arange(len(centres)), "right") - 1
        beyond = ((centres - line[latest]) * np.exp(-1j * yaw[latest])).real
        distances = lengths_along(line)[latest] + beyond
        nearest = len(centres) - 1 - np.abs(self._travelled - site.line)[::-1].argmin()
        origin = distances[nearest] + site.line - self._travelled[nearest]
        if onward:
            ahead = onward.distance > np.abs(onward.centre[0] - line[-1]) + PATH_SPACING
            line, yaw = np.append(line, onward.centre[ahead]), np.append(yaw, onward.yaw[ahead])
        along, yaw = lengths_along(line) - origin, np.unwrap(yaw)
        marks = even_steps(min(along[0], -APPROACH_METRES), site.exit - site.line + BEYOND_THE_EXIT)
        yaw = np.interp(marks, along, yaw)
        outside = marks - marks.clip(along[0], along[-1])
        centre = np.interp(marks, along, line) + outside * np.exp(1j * yaw)
        speeds = np.full(len(marks), UNLIMITED)
        if site.planned is not None:
            speeds = np.interp(marks + site.line, site.planned[0], site.planned[1])
        return Route(marks, centre, yaw, speeds), distances - origin


def _centres_of(rows: np.ndarray, vehicle: VehicleSettings) -> tuple[np.ndarray, np.ndarray]:
    """Return the footprint's centre, as x + iy, and its yaw, for each of the odometry's poses."""
    poses = matrices(rows)
    centre = poses[:, :2, 3] + vehicle.centre_ahead * poses[:, :2, 0]
    return centre[:, 0] + 1j * centre[:, 1], yaws(poses)


def _spaced(points: list[complex]) -> list[int]:
    kept = [0]
    for index, point in enumerate(points):
        if abs(point - points[kept[-1]]) >= PATH_SPACING:
            kept.append(index)
    return kept
