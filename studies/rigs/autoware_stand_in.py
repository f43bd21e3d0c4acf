"""A model of a stock Autoware vehicle at one junction, written from Autoware's source.

It is no Autoware, and it imports nothing of ours. Each part names the file that it follows, in
autoware_core (core), autoware_universe (universe) or autoware_launch (launch), as of August 2026.

It leaves out tracking errors, and the modules for obstacles, stuck vehicles, blind spots and
running out. Its occupancy grid is in autoware_grid.py. It meets every limit, though the real
optimiser may overshoot one.
Its trajectories have a point every half metre, about half as many as the real ones.
"""

import cmath
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import shapely

STEP, CYCLE = 0.05, 0.1
"""Seconds between odometry messages, and between those of planning and perception."""
LENGTH, WIDTH, CENTRE_AHEAD = 4.89, 1.896, 1.345
WHEEL_BASE = 2.79
"""launch: sample_vehicle_description/config/vehicle_info.param.yaml."""
NOSE, TAIL = CENTRE_AHEAD + LENGTH / 2, CENTRE_AHEAD - LENGTH / 2
LATENCY = 0.2
"""launch: `acc_time_delay` and `acc_time_constant` of simulator_model.param.yaml, uncompensated."""
MAX_VEL = 4.17
"""launch: common.param.yaml, as is `NORMAL`."""
FINE, EVERY = 0.1, 5
CAR, PEDESTRIAN = 1, 7

ODOMETRY_TOPIC = "/localization/kinematic_state"
OBJECTS_TOPIC = "/perception/object_recognition/objects"
UNCUT_TOPIC = "/planning/scenario_planning/scenario_selector/trajectory"
"""The smoother's input (launch: scenario_planning.launch.xml)."""
TRAJECTORY_TOPIC = "/planning/trajectory"


class Fields(dict[str, Any]):
    """A message that can be serialised, or read as it is."""

    __getattr__ = dict.__getitem__


class Constraints(NamedTuple):
    max_acceleration: float
    min_acceleration: float
    max_jerk: float
    min_jerk: float


NORMAL = Constraints(1.0, -1.0, 1.0, -1.0)


class Actor(NamedTuple):
    """A road user as it really is."""

    name: int
    label: int
    centre: complex
    heading: complex
    speed: float
    size: tuple[float, float]
    detected: bool = True


class Line:
    """A line at even steps, which goes straight on for a while beyond its end."""

    def __init__(self, points: np.ndarray, onward: float = 0.0) -> None:
        last = points[-1] - points[-2]
        points = np.append(points, points[-1] + (onward + FINE) * last / abs(last))
        along = np.append(0, np.abs(np.diff(points)).cumsum())
        self.length = float(along[-2])
        self.metres = np.arange(0, along[-1], FINE)
        self.points = np.interp(self.metres, along, points)
        ahead, behind = (np.interp(self.metres + side, along, points) for side in (1, -1))
        self.headings = np.exp(1j * np.angle(ahead - behind))
        self._poses: dict[int, Fields] = {}

    def index(self, metres: float) -> int:
        return min(max(round(metres / FINE), 0), len(self.points) - 1)

    def at(self, metres: float) -> tuple[complex, complex]:
        heading = complex(self.headings[index := self.index(metres)])
        return complex(self.points[index]) + (metres - index * FINE) * heading, heading

    def pose(self, index: int) -> Fields:
        if index not in self._poses:
            self._poses[index] = pose_at(complex(self.points[index]), complex(self.headings[index]))
        return self._poses[index]


class Junction(NamedTuple):
    """What the map says of the vehicle's way. Distances are along that way."""

    way: Line
    speed_limit: float
    start: float
    end: float
    watched: Sequence[shapely.Geometry] = ()
    """The lanes that it gives way to."""
    crosswalks: Sequence[tuple[complex, complex, float]] = ()
    """The two ends of each, and its width."""
    road_marking: float | None = None
    stop_sign: float | None = None
    routes: Sequence[Line] = ()
    """Those that other vehicles may take."""


class Selector:
    """universe: external_velocity_limit_selector_node.cpp. A limit stays until it is cleared."""

    def __init__(self) -> None:
        self.limits: dict[str, Any] = {}

    def on_limit(self, message: Any) -> None:
        self.limits[message.sender] = message

    def on_clear(self, message: Any) -> None:
        if message.command:
            self.limits.pop(message.sender, None)

    def hardest(self) -> tuple[float, Constraints]:
        """`getHardestLimit`: the lowest limit, and the constraints with the largest `max_jerk`."""
        given = [
            Constraints(*(getattr(each.constraints, name) for name in Constraints._fields))
            if each.use_constraints
            else NORMAL
            for each in self.limits.values()
        ]
        lowest = min([MAX_VEL, *(each.max_velocity for each in self.limits.values())])
        asked = [each.constraints for each in self.limits.values() if each.use_constraints]
        if asked and all(each.max_acceleration > NORMAL.max_acceleration for each in asked):
            return lowest, max(given, key=lambda each: each.max_acceleration)
        usable = (each for each in given if each.max_jerk > 0)
        return lowest, max(usable, key=lambda each: each.max_jerk, default=NORMAL)


def slowing_distance(speed: float, acceleration: float, target: float, by: Constraints) -> float:
    """core: `calcStopDistWithJerkConstraints`, in velocity_smoother/src/trajectory_utils.cpp.

    The deceleration builds up, holds, and eases off again as the target speed is reached.
    """
    down, up, lost = -by.min_jerk, by.max_jerk, speed - target
    if lost + max(acceleration, 0) ** 2 / (2 * down) <= 0:
        return 0.0
    if acceleration < 0 and lost <= acceleration**2 / (2 * up):
        phases = [(acceleration**2 / (2 * lost), 2 * lost / -acceleration)]
    else:
        to_shed = lost + acceleration**2 / (2 * down)
        peak = math.sqrt(2 * to_shed / (1 / down + 1 / up))
        peak = max(min(peak, -by.min_acceleration), -acceleration)
        steady = (to_shed - peak**2 * (1 / down + 1 / up) / 2) / peak
        phases = [(-down, (acceleration + peak) / down), (0.0, max(0.0, steady)), (up, peak / up)]
    metres = 0.0
    for jerk, time in phases:
        metres += (speed + (acceleration / 2 + jerk * time / 6) * time) * time
        speed += (acceleration + jerk * time / 2) * time
        acceleration += jerk * time
    return metres


class Smoother:
    """core: velocity_smoother/src/node.cpp, with launch's velocity_smoother.param.yaml.

    It plans on from its own last plan (`calcInitialMotion`). In place of the quadratic program, it
    drives as fast as the normal acceleration and jerk allow. Where those cannot meet a limit, it
    brakes as much harder as is needed, since `over_v_weight` far outweighs the other weights.
    """

    MARGIN = 0.3
    """`margin_to_insert_external_velocity_limit`."""
    ENGAGE_VELOCITY, ENGAGE_ACCELERATION, NO_ENGAGE_WITHIN = 0.25, 0.5, 0.5

    def __init__(self, junction: Junction, metres: float) -> None:
        self._way = junction.way
        self.ceiling = np.minimum(min(MAX_VEL, junction.speed_limit), self._curve_speeds())
        self.metres, self.acceleration = metres, 0.0
        self.speed = float(self.ceiling[self._way.index(metres) :][:60].min())
        self._limit = self._until_limit = MAX_VEL
        self._limit_from, self._stop = metres, math.inf
        self._speeding_up = NORMAL

    def _curve_speeds(self) -> np.ndarray:
        """`applyLateralAccelerationFilter` and `applySteeringRateLimit`, in smoother_base.cpp.

        That is 1 m/s2 from 3.5 m before a curve to 2 m after it, and 11.5 degrees a second.
        Neither goes below 2 m/s.
        """
        points, reach = self._way.points, round(2.0 / FINE)
        a, b, c = points[: -2 * reach], points[reach:-reach], points[2 * reach :]
        signed = 2 * ((b - a).conj() * (c - a)).imag / np.abs((b - a) * (c - b) * (c - a))
        signed = np.pad(signed, reach, "edge")
        padded = np.pad(np.abs(signed), (20, 35), "edge")
        sharpest = np.lib.stride_tricks.sliding_window_view(padded, 56).max(axis=1)
        steering = np.abs(np.gradient(np.arctan(WHEEL_BASE * signed), FINE)) * (abs(signed) > 0.02)
        speeds = np.sqrt(1.0 / (sharpest + 1e-9)), np.radians(11.5) / (steering + 1e-9)
        return np.maximum(2.0, np.minimum(*speeds))

    def replan(self, limit: float, by: Constraints, stop: float) -> None:
        """`calcExternalVelocityLimit`: a limit that has changed begins where it can be met."""
        self._stop, speed, acceleration = stop, self.speed, self.acceleration
        requested = by.max_acceleration > NORMAL.max_acceleration and speed < limit
        self._speeding_up = by if requested else NORMAL
        if speed < 1e-4 and self._limit < 1e-4:
            self._limit_from = self.metres
        if abs(limit - self._limit) > 1e-4:
            peak = speed + max(acceleration, 0) ** 2 / (2 * -by.min_jerk)
            self._limit, self._until_limit, self._limit_from = limit, max(peak, limit), self.metres
            if limit < peak:
                self._limit_from += slowing_distance(speed, acceleration, limit, by) + self.MARGIN
        free = limit >= self.ENGAGE_VELOCITY and stop - self.metres > self.NO_ENGAGE_WITHIN
        if free and speed < self.ENGAGE_VELOCITY / 2:
            self.speed, self.acceleration = self.ENGAGE_VELOCITY, self.ENGAGE_ACCELERATION

    def advance(self) -> None:
        speed, here = self.speed, self._way.index(self.metres)
        before_limit = self.metres < self._limit_from
        top = min(self.ceiling[here], self._until_limit if before_limit else self._limit)
        wanted = math.copysign(math.sqrt(2 * abs(top - speed)), top - speed)
        wanted = min(max(wanted, NORMAL.min_acceleration), self._speeding_up.max_acceleration)
        rise = STEP * self._speeding_up.max_jerk
        acceleration = min(max(wanted, self.acceleration - STEP), self.acceleration + rise)

        ahead = self.ceiling[here : here + 150]
        targets = [(self._stop - self.metres, 0.0), (self._limit_from - self.metres, self._limit)]
        targets += [(FINE * n, ahead[n]) for n in (ahead.argmin(), *range(10, len(ahead), 20))]
        free = acceleration
        for room, target in targets:
            needed = slowing_distance(speed + free * STEP, free, target, NORMAL)
            if needed and needed + speed * STEP > room and (room > 0 or target == 0):
                acceleration = min(acceleration, self._braking(room, target))
        later = max(0.0, speed + (self.acceleration + acceleration) / 2 * STEP)
        if acceleration <= 0 and later < 0.03:
            later = acceleration = 0.0
        if speed == 0 and self._stop - self.metres <= self.NO_ENGAGE_WITHIN:
            later = acceleration = 0.0
        if later > top >= speed:
            later, acceleration = top, 0.0
        self.metres += (speed + later) / 2 * STEP
        self.speed, self.acceleration = later, acceleration

    def _braking(self, room: float, target: float) -> float:
        """Return the next acceleration. The hardest is the controller's, in pid.param.yaml."""
        speed, acceleration = self.speed, self.acceleration
        for harder in (0, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 4, 8):
            jerk = 1 + harder / 2
            by = Constraints(1.0, -min(5.0, 1 + 1.5 * harder), jerk, -jerk)
            if slowing_distance(speed, acceleration, target, by) <= room:
                break
        easing = -math.sqrt(2 * jerk * max(0.0, speed - target))
        return max(acceleration - jerk * STEP, by.min_acceleration, easing)

    def profile(self, last: int, with_stop: bool = True) -> np.ndarray:
        """Return the planned speeds from here up to a point of the way, without regard to jerk."""
        span = np.s_[min(self._way.index(self.metres), last - 1) : last]
        metres = self._way.metres[span]
        limits = np.where(metres + FINE < self._limit_from, self._until_limit, self._limit)
        squares = np.minimum(self.ceiling[span], limits) ** 2
        if with_stop:
            squares[metres >= self._stop] = 0
        squares[0] = self.speed**2
        squares = np.minimum.accumulate(squares - 2 * metres) + 2 * metres
        squares = np.minimum.accumulate((squares + 2 * metres)[::-1])[::-1] - 2 * metres
        return np.sqrt(squares.clip(min=0))


@dataclass
class Track:
    actor: Actor
    measured_at: float
    name: int
    precise_for: float
    """Seconds for which its variance stays under 0.28 without a measurement. It is drawn."""
    probability: float = 0.75
    measurements: int = 1


class Predicted(NamedTuple):
    actor: Actor
    probability: float
    paths: list[np.ndarray]
    """Places at every half second."""


class Perception:
    """universe: multi_object_tracker's trackers/tracker_base.cpp, and map_based_prediction."""

    HALF_LIFE, EXPIRED_PROBABILITY, EXPIRED_SECONDS = 0.5, 0.015, 1.0
    WALKING, STOPPED = 1.39, 0.14
    VEHICLE_TIMES, PERSON_TIMES = np.arange(0, 15.1, 0.5), np.arange(0, 10.1, 0.5)
    """launch: map_based_prediction.param.yaml."""

    def __init__(self, junction: Junction, rng: np.random.Generator) -> None:
        self._crosswalks, self._rng = junction.crosswalks, rng
        self._tracks: dict[int, Track] = {}
        self._routes, self._names = junction.routes, count()
        self._intentions: dict[tuple[int, complex], float] = {}

    def follow(self, now: float, actors: Sequence[Actor]) -> list[Predicted]:
        for actor in (each for each in actors if each.detected):
            x, y, error = self._rng.normal(0, (0.1, 0.1, 0.15 if actor.label == CAR else 0.05))
            seen = actor._replace(centre=actor.centre + complex(x, y), speed=actor.speed + error)
            if track := self._tracks.get(actor.name):
                true, false = 0.675 * track.probability, 0.2 * (1 - track.probability)
                track.probability = min(max(true / (true + false), 0.1), 0.999)
                track.actor, track.measured_at = seen._replace(name=track.name), now
                track.measurements += 1
            else:  # A track that has expired comes back with a new UUID.
                name, precise_for = next(self._names), self._rng.uniform(0.2, 1.0)
                self._tracks[actor.name] = Track(seen._replace(name=name), now, name, precise_for)
        for name, track in list(self._tracks.items()):
            if unseen := now - track.measured_at:
                # `updateWithoutMeasurement` decays by the whole time since the last measurement.
                track.probability *= 0.5 ** (unseen / self.HALF_LIFE)
                step = track.actor.speed * CYCLE * track.actor.heading
                track.actor = track.actor._replace(centre=track.actor.centre + step)
            if unseen > self.EXPIRED_SECONDS or track.probability < self.EXPIRED_PROBABILITY:
                del self._tracks[name]
        return [
            Predicted(each.actor, each.probability, self._paths(now, each.actor))
            for each in self._tracks.values()
            if each.measurements >= 2  # `isConfident`
            and (each.probability > 0.5 or now - each.measured_at < each.precise_for)
        ]

    def _paths(self, now: float, actor: Actor) -> list[np.ndarray]:
        """predictor_vehicle/path_processing.cpp: a path for each route that a car may be on."""
        times = self.PERSON_TIMES if actor.label == PEDESTRIAN else self.VEHICLE_TIMES
        straight, found = actor.centre + actor.heading * actor.speed * times, []
        if actor.label == PEDESTRIAN:
            return [straight, *self._across(now, actor)]
        if actor.speed < 1.0:  # `min_velocity_for_map_based_prediction`
            return [np.full(len(times), actor.centre)]
        for route in self._routes:
            at = (apart := np.abs(route.points - actor.centre)).argmin()
            if apart[at] < 1.5 and abs(cmath.phase(route.headings[at] / actor.heading)) < 0.785:
                found.append(np.interp(FINE * at + actor.speed * times, route.metres, route.points))
        return found or [straight]

    def _across(self, now: float, person: Actor) -> list[np.ndarray]:
        """`hasPotentialToReachWithHistory`, in predictor_vru/history.cpp, for each end.

        One who stands may cross too, and an intention lasts for another second.
        """
        speed, found = max(self.WALKING, abs(person.speed)), []
        metres = speed * self.PERSON_TIMES
        for one, other, width in self._crosswalks:
            for near, far in ((one, other), (other, one)):
                distance, onward = abs(near - person.centre), (far - near) / abs(far - near)
                angle = abs(cmath.phase((near - person.centre) / person.heading))
                heads_there = angle < 0.785 + math.atan2(width / 2, distance)
                if distance < metres[-1] and (heads_there or abs(person.speed) < self.STOPPED):
                    self._intentions[person.name, near] = now
                if now - self._intentions.get((person.name, near), -math.inf) > 1.0:
                    continue
                place = (person.centre - near) / onward
                if 0 < place.real < abs(far - near) and abs(place.imag) < width / 2:
                    onward = (near - person.centre) / distance  # On it, they go to that end.
                corners = [person.centre, near, near + 100 * onward]
                found.append(np.interp(metres, [0, distance, distance + 100], corners))
        return found


class IntersectionModule:
    """universe: behavior_velocity_intersection_module, with launch's intersection.param.yaml.

    It does not stop, or even slow down, where no collision is predicted.
    """

    STOPLINE_MARGIN, HOLD_SECONDS, START_MARGIN, END_MARGIN = 3.0, 0.5, 4.0, 3.0
    JUDGING = Constraints(0.0, -2.8, 1e3, -5.0)

    def __init__(self, junction: Junction) -> None:
        """`generateIntersectionStopLines`, in scene_intersection_prepare_data.cpp."""
        self._way, way = junction.way, junction.way
        self._span = np.s_[way.index(junction.start) : way.index(junction.end) : EVERY]
        watched = shapely.union_all(junction.watched)
        tried = np.arange(junction.start - NOSE, junction.end, FINE)
        touching = (at for at in tried if watched.intersects(footprint(*way.at(at))))
        self.first_attention = next(touching, math.inf) - FINE
        self.default_line = self.first_attention - self.STOPLINE_MARGIN
        if junction.road_marking is not None:
            self.default_line = junction.road_marking - NOSE
        self._stop, self._unsafe_at, self._passed = math.inf, -math.inf, False

    def stop(self, now: float, plan: Smoother, objects: Sequence[Predicted]) -> float:
        """Past the pass judge line, a vehicle that was going is not stopped any more."""
        rests = plan.metres + slowing_distance(plan.speed, plan.acceleration, 0, self.JUDGING)
        self._passed |= self._stop == math.inf and rests > self.first_attention
        if self._passed or self.first_attention == math.inf:
            return math.inf
        if self._collides(plan, objects):
            self._unsafe_at = now
        if now - self._unsafe_at > self.HOLD_SECONDS:
            self._stop = math.inf
        elif self._stop == math.inf:
            self._stop = max(self.default_line, rests)
        return self._stop

    def _collides(self, plan: Smoother, objects: Sequence[Predicted]) -> bool:
        """scene_intersection_collision.cpp: is the ego near a path's crossing at about its time?"""
        speeds = plan.profile(self._span.stop + round(LENGTH / FINE), with_stop=False)
        times = (FINE / speeds.clip(min=1.388))[1:].cumsum()  # `minimum_default_velocity`
        places, metres = self._way.points[self._span], self._way.metres[self._span]
        cars = (each for each in objects if each.actor.label != PEDESTRIAN)
        for actor, path in ((each.actor, path) for each in cars for path in each.paths):
            when, where = np.nonzero(np.abs(path[:, None] - places) < 1.5 + actor.size[0] / 2)
            if len(when) and path[0] != path[-1]:
                window = when.min() / 2 - self.START_MARGIN, when.max() / 2 + self.END_MARGIN
                first, last = plan.metres + FINE * np.searchsorted(times, window)
                if first + TAIL < metres[where.max()] and last + NOSE > metres[where.min()]:
                    return True
        return False


class CrosswalkModule:
    """universe: behavior_velocity_crosswalk_module's scene_crosswalk.hpp; crosswalk.param.yaml.

    It yields to predicted paths. Once it has stood at its stop point for a second, it ignores
    whoever has stood for a second too.

    """

    BEFORE, EGO_FIRST, EGO_LATER, STOPPED, TIMEOUT = 3.5, 4.0, 13.0, 0.25, 1.0
    NO_STOP = Constraints(0.0, -1.5, 1e3, -1.5)

    def __init__(self, junction: Junction, crosswalk: tuple[complex, complex, float]) -> None:
        way, (one, other, width) = junction.way, crosswalk
        span = np.s_[way.index(junction.start - LENGTH) : way.index(junction.end + LENGTH)]
        apart = np.abs(way.points[span, None] - np.linspace(one, other, 40)).min(axis=1)
        self._metres, self._width = float(way.metres[span][apart.argmin()]), width
        self._place = way.at(self._metres)[0]
        self._line = self._metres - width / 2 - self.BEFORE - NOSE
        self._stop, self._moved_at = math.inf, 0.0
        self._ignored: set[int] = set()
        self._stood_since: dict[int, float] = {}

    def stop(self, now: float, plan: Smoother, objects: Sequence[Predicted]) -> float:
        if plan.speed > 0 or self._stop - plan.metres > 1.0:
            self._moved_at = now
        arrives = (self._metres - NOSE - plan.metres) / max(2.0, plan.speed)
        yields = False
        for actor, _, paths in (each for each in objects if each.actor.label == PEDESTRIAN):
            if abs(actor.speed) >= self.STOPPED:
                self._ignored.discard(actor.name)
                self._stood_since.pop(actor.name, None)
            else:
                since = max(self._moved_at, self._stood_since.setdefault(actor.name, now))
                if now - since > self.TIMEOUT and abs(actor.centre - self._place) > WIDTH:
                    self._ignored.add(actor.name)
            for path in () if actor.name in self._ignored else paths:
                if (apart := np.abs(path - self._place)).min() < self._width / 2:
                    yields |= -self.EGO_LATER < apart.argmin() / 2 - arrives < self.EGO_FIRST
        rests = plan.metres + slowing_distance(plan.speed, plan.acceleration, 0, self.NO_STOP)
        if not yields:
            self._stop = math.inf
        elif self._stop == math.inf and rests + NOSE < self._metres - self._width / 2:
            self._stop = max(self._line, rests)
        return self._stop


class StopLineModule:
    """core: behavior_velocity_stop_line_module/src/scene.cpp; launch's stop_line.param.yaml."""

    def __init__(self, line: float) -> None:
        self._stop, self._stood = line - NOSE, 0.0

    def stop(self, _: float, plan: Smoother, __: Sequence[Predicted]) -> float:
        if self._stood or (plan.speed == 0 and self._stop - plan.metres < 2.0):
            self._stop, self._stood = min(self._stop, plan.metres), self._stood + CYCLE
        return self._stop if self._stood < 1.0 else math.inf


class StandIn:
    """`metres` is where its rear axle is along the way.

    Without `checks` its intersection and crosswalk modules are off, so that only a limit holds it.
    """

    def __init__(
        self,
        junction: Junction,
        metres: float,
        selector: Selector,
        seed: int,
        checks: bool = True,
        stands: bool = False,
    ) -> None:
        self._junction, self._selector, self._rng = junction, selector, np.random.default_rng(seed)
        self._perception, self.plan = Perception(junction, self._rng), Smoother(junction, metres)
        self._modules: list[IntersectionModule | CrosswalkModule | StopLineModule] = []
        if checks:
            self._modules += [IntersectionModule(junction)]
            self._modules += [CrosswalkModule(junction, each) for each in junction.crosswalks]
        if junction.stop_sign is not None:
            self._modules.append(StopLineModule(junction.stop_sign))
        self.speed = self.plan.speed = 0.0 if stands else self.plan.speed
        lags = np.arange(round(LATENCY / STEP), 0, -1) * STEP
        self._planned = deque((metres - lag * self.speed, self.speed) for lag in lags)
        self.metres = metres - (LATENCY + STEP) * self.speed
        self.stop = math.inf
        """Where its own modules stop it."""
        self._objects: list[Predicted] = []

    def cycle(self, now: float, actors: Sequence[Actor], stop: float = math.inf) -> None:
        """`stop` stands for the modules that are left out, such as that of a traffic light."""
        self._objects = self._perception.follow(now, actors)
        self.stop = min([stop, *(e.stop(now, self.plan, self._objects) for e in self._modules)])
        self.plan.replan(*self._selector.hardest(), self.stop)

    def advance(self) -> None:
        self.plan.advance()
        self._planned.append((self.plan.metres, self.plan.speed))
        self.metres, self.speed = self._planned.popleft()

    def odometry(self, now: float) -> Fields:
        (base, heading), errors = self._junction.way.at(self.metres), self._rng.normal(0, 0.02, 3)
        return Fields(
            header=header_at(now),
            child_frame_id="base_link",
            pose=Fields(pose=pose_at(base + complex(*errors[:2]), heading)),
            twist=Fields(twist=_ahead(self.speed + errors[2])),
        )

    def uncut_trajectory(self, now: float, every: int = EVERY) -> Fields:
        """It has the lanes' limits and the modules' stop, but no curve and no external limit."""
        way = self._junction.way
        indices = range(way.index(self.metres - 5), way.index(way.length), every)
        limit = self._junction.speed_limit
        speeds = [limit * (index * FINE < self.stop) for index in indices]
        return self._trajectory(now, indices, np.array(speeds), np.zeros(len(speeds)))

    def trajectory(self, now: float) -> Fields:
        """core: velocity_smoother/src/resample.cpp cuts it to 30 m, or 10 s at the present speed.

        Its speeds include the external limit, and `onCurrentTrajectory` sets the last one to 0.
        """
        way = self._junction.way
        last = way.index(min(self.metres + max(30.0, 10.0 * self.speed), way.length))
        indices, speeds = range(way.index(self.metres - 5), last, EVERY), self.plan.profile(last)
        speeds = np.interp(indices, np.arange(last - len(speeds), last), speeds)
        accelerations = np.gradient(speeds**2 / 2, EVERY * FINE)
        return self._trajectory(now, indices, speeds, accelerations)

    def _trajectory(
        self, now: float, indices: range, speeds: np.ndarray, accelerations: np.ndarray
    ) -> Fields:
        speeds[-1], pose = 0, self._junction.way.pose
        points = [
            Fields(pose=pose(index), longitudinal_velocity_mps=speed, acceleration_mps2=rate)
            for index, speed, rate in zip(
                indices, speeds.tolist(), accelerations.tolist(), strict=True
            )
        ]
        return Fields(header=header_at(now), points=points)

    def objects(self, now: float) -> Fields:
        return Fields(header=header_at(now), objects=list(map(predicted_object, self._objects)))


class Sightings:
    """Judges whether the vehicle saw in time what it collided with.

    It did if firm braking, half a second after it first detected the other, would have kept it out
    of the other's way. Whatever it detected 5 s before the collision was seen in time anyway.
    """

    FIRM, REACTION, AMPLE, WAY = Constraints(0.0, -2.5, 1.5, -1.5), 0.5, 5.0, 20.0

    def __init__(self, car: StandIn, way: Line) -> None:
        self._car, self._way = car, way
        self._first: dict[int, tuple[float, float]] = {}

    def note(self, now: float, actors: Sequence[Actor]) -> None:
        plan = self._car.plan
        for name in (e.name for e in actors if e.detected and e.name not in self._first):
            braking = slowing_distance(plan.speed, plan.acceleration, 0, self.FIRM)
            self._first[name] = now, plan.metres + self.REACTION * plan.speed + braking

    def was_in_time(self, now: float, other: Actor) -> bool:
        seen_at, rests = self._first.get(other.name, (now, math.inf))
        if now - seen_at >= self.AMPLE:
            return True
        way = box(other.centre, other.heading, (self.WAY, other.size[1]))
        return rests < self._car.metres and not way.intersects(footprint(*self._way.at(rests)))


def predicted_object(predicted: Predicted) -> Fields:
    actor, probability, paths = predicted
    half_second = Fields(sec=0, nanosec=500_000_000)
    kinematics = Fields(
        initial_pose_with_covariance=Fields(pose=pose_at(actor.centre, actor.heading)),
        initial_twist_with_covariance=Fields(twist=_ahead(actor.speed)),
        initial_acceleration_with_covariance=Fields(accel=_ahead(0.0)),
        predicted_paths=[
            Fields(path=_poses(e, actor.heading), time_step=half_second, confidence=1 / len(paths))
            for e in paths
        ],
    )
    size = Fields(x=actor.size[0], y=actor.size[1], z=1.6)
    return Fields(
        object_id=Fields(uuid=list((actor.name + 1).to_bytes(16, "little"))),
        existence_probability=probability,
        classification=[Fields(label=actor.label, probability=1.0)],
        kinematics=kinematics,
        shape=Fields(type=0, dimensions=size),
    )


def box(centre: complex, heading: complex, size: tuple[float, float]) -> shapely.Polygon:
    corners = (complex(x * size[0], y * size[1]) for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1)))
    return shapely.Polygon([(p.real, p.imag) for p in (centre + heading * e / 2 for e in corners)])


def footprint(base: complex, heading: complex) -> shapely.Polygon:
    return box(base + CENTRE_AHEAD * heading, heading, (LENGTH, WIDTH))


def header_at(now: float) -> Fields:
    whole, part = divmod(round(now * 1e9), 10**9)
    return Fields(stamp=Fields(sec=whole, nanosec=part), frame_id="map")


def pose_at(place: complex, heading: complex) -> Fields:
    half = cmath.sqrt(heading)
    return Fields(
        position=Fields(x=place.real, y=place.imag, z=0.0),
        orientation=Fields(x=0.0, y=0.0, z=half.imag, w=half.real),
    )


def _poses(path: np.ndarray, heading: complex) -> list[Fields]:
    legs = np.gradient(path)
    headings = np.where(np.abs(legs) > 0.1, np.exp(1j * np.angle(legs)), heading)
    return list(map(pose_at, path.tolist(), headings.tolist()))


def _ahead(value: float) -> Fields:
    return Fields(linear=Fields(x=value, y=0.0, z=0.0), angular=Fields(x=0.0, y=0.0, z=0.0))
