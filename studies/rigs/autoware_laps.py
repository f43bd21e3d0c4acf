"""Laps of the stand-in for Autoware through a place of a map, in simulated time and without DDS.

The adapter's and the driver's own classes read its messages, and hold it by a velocity limit.
Traffic keeps to the lanes that the place gives way to, and brakes only for a vehicle that it
follows. Collisions are found with Shapely.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selective_replay.agent.agent import Policy
from selective_replay.evaluation.evaluate import agent_for
from selective_replay.maps.lanelets import line_string
from selective_replay.maps.road_map import RoadMap, YieldLine
from selective_replay.perception.messages import PREDICTED, TRAJECTORY, read_objects
from selective_replay.perception.odometry import Odometer, read_odometry
from selective_replay.settings.loading import AUTOWARE_PRESET, load_settings
from selective_replay.settings.model import Settings
from selective_replay.vehicle.advice import CrossingRecord
from selective_replay.vehicle.lessons import lesson_of
from selective_replay.vehicle.pilot import DecisionRequest, Pilot
from selective_replay.vehicle.speed_limits import SENDER, LimitSchedule, constraints_of
from selective_replay.vehicle.surroundings import Surroundings

from studies.rigs import autoware_stand_in as autoware
from studies.rigs.autoware_stand_in import CYCLE, NOSE, STEP, TAIL, Actor, Fields, Junction, Line

CARS, PEOPLE = 0.06, 0.02
"""How many come in a second, on all of a place's lanes and on all of its crosswalks."""
HEADWAY, UPSTREAM, PAVEMENT = 3.0, 100.0, 6.0
HIDDEN_CHANCE, HIDDEN_SECONDS = 0.01, (0.2, 0.7)
"""In each cycle, the chance that someone is hidden, and for how long."""
LEAD_IN, PATIENCE = 18.0, 180.0
SIDE_BY_SIDE, SAME_WAY = 2.0, math.cos(math.radians(45))
ONWARD, SHORTEST_LANE = 150.0, 60.0
"""A shorter lane would put cars down at the junction's edge, out of nowhere."""
CAR_SIZE, PERSON_SIZE = (4.5, 1.8), (0.5, 0.5)


def settings_for(road_map: RoadMap, mode: str, *assignments: str) -> Settings:
    """The preset's. In these laps nothing blocks the view, and there is no occupancy grid."""
    own = f"vehicle.mode={mode}", f"vehicle.map={road_map.path}", "vehicle.visibility_topic="
    return load_settings(None, [*own, *assignments], preset=AUTOWARE_PRESET)


def has_room(road_map: RoadMap, number: int) -> bool:
    """Where the map ends, the vehicle's way goes straight on. That must not run into a lane."""
    line, place = road_map.yield_lines[number], road_map.survey.places[number]
    way = Line(line.way)
    on_course = way.metres - line.stop + place.stop
    made_up = _is_driven(line, way) & ((on_course < 0) | (on_course > place.course.length))
    roads = (Line(lane.line) for lane in line.lanes if not lane.is_crosswalk)
    return not any(_runs_into(way, road, np.s_[:])[made_up].any() for road in roads)


def _is_driven(line: YieldLine, way: Line) -> np.ndarray:
    """Return which points of the way the vehicle covers in a lap."""
    first, last = line.stop - LEAD_IN - autoware.LENGTH, line.exit + autoware.LENGTH + 1
    return (way.metres > first) & (way.metres < last)


def _runs_into(one: Line, other: Line, part: np.ndarray | slice) -> np.ndarray:
    """Return which points of a line lie on a part of another, and do not lead the same way."""
    points, headings = other.points[part][::10], other.headings[part][::10]
    is_near = np.abs(one.points[:, None] - points) < SIDE_BY_SIDE
    return (is_near & ((one.headings[:, None] / headings).real < SAME_WAY)).any(axis=1)


def junction_of(road_map: RoadMap, number: int) -> Junction:
    line, place = road_map.yield_lines[number], road_map.survey.places[number]
    across = place.course.between(place.stop, place.exit)
    marked = line.is_drawn and any(r.subtype == "road_marking" for e in across for r in e.rules)
    return Junction(
        Line(line.way),
        max(each.speed_limit for each in across),
        line.stop,
        line.exit,
        [line_string(e.line).buffer(e.width / 2) for e in line.lanes if not e.is_crosswalk],
        [(e.line[0], e.line[-1], e.width) for e in line.lanes if e.is_crosswalk],
        line.stop if marked else None,
        line.stop if line.must_stop else None,
        [route for route, _ in _routes(line)],
    )


@dataclass
class RoadUser:
    label: int
    lane: Line
    along: float
    speed: float
    size: tuple[float, float] = CAR_SIZE
    hidden_until: float = -math.inf

    def advance(self, ego: complex, ego_heading: complex, ego_speed: float) -> Actor | None:
        """A driver keeps behind the ego in its lane, and nobody walks into a slow one."""
        (centre, heading), speed = self.lane.at(self.along), self.speed
        apart = (ego - centre) / heading
        if self.label == autoware.CAR and (ego_heading / heading).real > 0.9:
            if abs(apart.imag) < 1.8 and apart.real > 0:
                room = max(0.0, apart.real - autoware.LENGTH - 2)
                speed = min(speed, math.sqrt(ego_speed**2 * bool(room) + 6 * room))
        elif self.label == autoware.PEDESTRIAN and ego_speed < 1.5:
            next_step = (centre + heading - ego) / ego_heading
            blocked = abs(next_step.real) < autoware.LENGTH / 2 + 0.6 and abs(next_step.imag) < 1.3
            speed *= not blocked
        self.along += speed * CYCLE
        # It leaves short of the end, since a lane may end head-on where the vehicle waits.
        if not 0 <= self.along <= self.lane.length - self.size[0]:
            return None
        return Actor(0, self.label, *self.lane.at(self.along), speed, self.size)


def traffic_at(road_map: RoadMap, number: int, rng: np.random.Generator) -> list[RoadUser]:
    """In a third of the laps with a crosswalk, somebody stands at its end and never crosses."""
    lanes, users = road_map.yield_lines[number].lanes, []
    roads = _routes(road_map.yield_lines[number])
    crosswalks = [
        Line(_lengthened(lane.line[::way], PAVEMENT, PAVEMENT))
        for lane in lanes
        for way in (1, -1)
        if lane.is_crosswalk
    ]
    time = -60.0
    while roads and (time := time + HEADWAY + rng.exponential(1 / CARS - HEADWAY)) < PATIENCE:
        lane, limit = roads[rng.integers(len(roads))]
        speed = limit * rng.uniform(0.9, 1.3)
        users.append(RoadUser(autoware.CAR, lane, lane.length - 20 - speed * time, speed))
    time = -20.0
    while crosswalks and (time := time + rng.exponential(1 / PEOPLE)) < PATIENCE:
        lane, speed = crosswalks[rng.integers(len(crosswalks))], rng.uniform(1.0, 1.6)
        users.append(RoadUser(autoware.PEDESTRIAN, lane, -speed * time, speed, PERSON_SIZE))
    if crosswalks and rng.random() < 1 / 3:
        lane = crosswalks[rng.integers(len(crosswalks))]
        users.append(RoadUser(autoware.PEDESTRIAN, lane, PAVEMENT - 1.5, 0.0, PERSON_SIZE))
    return users


def _routes(line: YieldLine) -> list[tuple[Line, float]]:
    """Return each with its speed limit.

    They go straight on at both ends, unless that would run into the vehicle's way.
    """
    way, found = Line(line.way), []
    driven = _is_driven(line, way)
    for lane in (each for each in line.lanes if not each.is_crosswalk):
        route = Line(_lengthened(lane.line, UPSTREAM, 0), ONWARD)
        blocked = route.metres[_runs_into(route, way, driven)]
        before = 0.1 if (blocked < UPSTREAM).any() else UPSTREAM
        onward = (blocked[blocked > route.length] - route.length).min(initial=ONWARD)
        route = Line(_lengthened(lane.line, before, 0), onward)
        if route.length >= SHORTEST_LANE:
            found.append((route, lane.speed_limit))
    return found


def _lengthened(line: np.ndarray, before: float, after: float) -> np.ndarray:
    first, last = np.exp(1j * np.angle(np.diff(line)[[0, -1]]))
    return np.concatenate(([line[0] - before * first], line, [line[-1] + (after + 0.1) * last]))


class Sample(NamedTuple):
    time: float
    nose: float
    """Metres beyond the map's stop line."""
    speed: float
    limit: float


class Lap:
    """With no `policy`, nothing of ours runs."""

    def __init__(
        self,
        junction: Junction,
        users: list[RoadUser],
        settings: Settings,
        policy: Policy | None,
        checks: bool = False,
        seed: int = 0,
        lead_in: float = LEAD_IN,
        stands: bool = False,
    ) -> None:
        self.users, self._junction, self._settings = users, junction, settings
        self._rng, self.selector = np.random.default_rng([seed, 1]), autoware.Selector()
        start = junction.start - NOSE - lead_in
        self.car = autoware.StandIn(junction, start, self.selector, seed, checks, stands)
        self._agent = policy and agent_for(policy, {}, settings)
        self.questions: list[DecisionRequest] = []
        self._answered, self._odometer, self._schedule = 0, Odometer(), LimitSchedule()
        self._surroundings = Surroundings(settings.vehicle, "object")
        self.pilot = Pilot(
            settings.vehicle,
            settings.driver,
            self._surroundings,
            self.questions.append,
            lambda *_: None,
        )
        self._sightings = autoware.Sightings(self.car, junction.way)
        self.samples: list[Sample] = []
        self.result, self.hit = "deadlock", None
        self.seen_in_time: bool | None = None

    @property
    def time(self) -> float:
        return len(self.samples) * STEP

    def drive(self, seconds: float = PATIENCE) -> str:
        until = self.time + seconds
        while self.result == "deadlock" and self.time < until:
            self.step()
            if self.car.metres + TAIL > self._junction.end + 1:
                self.result = "through"
        return self.result

    def records(self) -> list[CrossingRecord]:
        """End the drive, and learn from it."""
        for finished in self.pilot.finish():
            self.pilot.learn(lesson_of(finished, self._settings))
        return list(self.pilot.records)

    def step(self) -> None:
        car, now, is_cycle = self.car, 1000 + self.time, len(self.samples) % 2 == 0
        car.advance()
        if is_cycle:
            car.cycle(now, self._actors())
        if self._agent:
            self._adapt(now, is_cycle)
        nose = car.metres + NOSE - self._junction.start
        self.samples.append(Sample(self.time, nose, car.speed, self.selector.hardest()[0]))

    def _actors(self) -> list[Actor]:
        base, heading = self._junction.way.at(self.car.metres)
        ego, actors = base + autoware.CENTRE_AHEAD * heading, []
        for name, user in enumerate(self.users):
            if not (actor := user.advance(ego, heading, self.car.speed)):
                continue
            if self.time > user.hidden_until + 1 and self._rng.random() < HIDDEN_CHANCE:
                user.hidden_until = self.time + self._rng.uniform(*HIDDEN_SECONDS)
            if abs(actor.centre - ego) < UPSTREAM:
                actors.append(actor._replace(name=name, detected=self.time > user.hidden_until))
            if abs(actor.centre - ego) < 6 and self.result == "deadlock":
                outline = autoware.box(actor.centre, actor.heading, actor.size)
                if outline.intersects(autoware.footprint(base, heading)):
                    self.result, self.hit = "collision", actors[-1]
                    self.seen_in_time = self._sightings.was_in_time(self.time, actors[-1])
        self._sightings.note(self.time, actors)
        return actors

    def _adapt(self, now: float, is_cycle: bool) -> None:
        """Do what the two nodes do. A decision takes one step to come back."""
        assert self._agent
        car, pilot, vehicle = self.car, self.pilot, self._settings.vehicle
        for question in self.questions[self._answered :]:
            if question.step == 0:
                self._agent.reset()
            pilot.answer(question.id, self._agent.decide(question.scene))
        self._answered = len(self.questions)
        if is_cycle:
            uncut = vehicle.path_topic == autoware.UNCUT_TOPIC
            trajectory = car.uncut_trajectory(now) if uncut else car.trajectory(now)
            self._surroundings.add_path(TRAJECTORY, trajectory)
        if odometry := self._odometer.add(read_odometry(car.odometry(now))):
            pilot.follow(odometry, None)
        if is_cycle:
            pilot.see(read_objects(PREDICTED, car.objects(now)))
        limit, fields = pilot.crossing.command.limit, constraints_of(vehicle)
        if vehicle.mode != "active" or not (
            pilot.drive.is_heard and self._schedule.is_due(limit, now)
        ):
            return
        if limit == math.inf:
            self.selector.on_clear(Fields(sender=SENDER, command=True))
        else:
            braking = {"use_constraints": bool(fields), "constraints": Fields(fields)}
            self.selector.on_limit(Fields(sender=SENDER, max_velocity=limit, **braking))
