"""One vehicle in SUMO's traffic."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS, Decision, Outcome, Result
from selective_replay.persistence.scratch import ScratchFolder
from selective_replay.scene.footprints import Boxes, ego_box, is_in, penetration
from selective_replay.scene.lanes import Lane
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.route import Route, even_steps, lengths_along
from selective_replay.scene.scene import BEYOND_THE_EXIT, Ego, Scene
from selective_replay.scene.visibility import walls_of
from selective_replay.settings.sections import USUAL_LAUNCH, SimSettings, VehicleSettings
from selective_replay.worlds.sight import STEPS_BEFORE
from selective_replay.worlds.simulated import BEFORE_THE_LINE, SimulatedWorld, Site
from selective_replay.worlds.sumo.attention import Attention
from selective_replay.worlds.sumo.backends import open_backend
from selective_replay.worlds.sumo.corners import occluders_of
from selective_replay.worlds.sumo.families import Road, ego_of, road_of
from selective_replay.worlds.sumo.lanes import approach_of, lanes_of
from selective_replay.worlds.sumo.scenario import Scenario, scenario_in
from selective_replay.worlds.sumo.traffic import EGO, LABELS, SIZES
from selective_replay.worlds.task_files import Family, Junction, SumoTask

# The ego has just the speed that it is given, with none of SUMO's care for other cars.
RECKLESS_SPEED_MODE = 0b100000
# The ego is through when its tail is this far beyond the junction, and its nose at least 15 m.
CLEARANCE, NOSE_CLEARANCE = 10.0, 15.0
BLIND_SLOWNESS = 1.5
SHORT_OF_THE_END = 0.01
"""The ego waits so far before the end of its lane, which is the stop line."""


class _Layout(NamedTuple):
    scenario: Scenario
    line: np.ndarray
    """The centre line of the ego's lanes."""
    along: np.ndarray
    """For each of its points, the ego's distance when its centre is there."""
    route: Route
    through: float
    lanes: tuple[Lane, ...]


class SumoWorld(SimulatedWorld):
    def __init__(
        self,
        sim: SimSettings | None = None,
        vehicle: VehicleSettings | None = None,
        speed: float = 0,
    ) -> None:
        super().__init__(sim or SimSettings(), vehicle or VehicleSettings(), speed)
        self._backend = open_backend(self._sim.backend)
        self._folder = ScratchFolder()
        self.scenario_cache = Path(self._folder.name)
        """Where its scenarios are built. Worlds may share one."""
        self._layouts: dict[Junction | Road, _Layout] = {}
        self.sumo: Any = None

    def reset(self, task: SumoTask, seed: int) -> Scene:
        vehicle = self._vehicle
        place: Junction | Road
        if isinstance(task, Family):
            place = road_of(task, seed)
            launch, perception = ego_of(task, place, seed)
        else:
            place, perception = task, task.perception
            launch = USUAL_LAUNCH._replace(speed=task.traffic.speed_limit)
        if place not in self._layouts:
            self._layouts[place] = _layout(
                scenario_in(self.scenario_cache, place, vehicle), vehicle
            )
        self._layout = layout = self._layouts[place]
        self.scenario, self._seed = layout.scenario, seed
        occluders: list[Any] = [*task.occluders]
        if isinstance(place, Road) and place.shape == "occluded":
            occluders += occluders_of(place, seed)
        # Where the ego cannot see everyone, it can be safe only if they stop for it.
        self._attentive = len(occluders) > len(task.occluders)
        site = Site(
            layout.route,
            layout.through,
            vehicle.launch(launch),
            perception,
            approach=min(self._sim.approach, max(0.0, -layout.along[0] - vehicle.length / 2)),
            lanes=layout.lanes,
            walls=walls_of(occluders),
            slowness=BLIND_SLOWNESS if occluders else 1.0,
            stop_sign=task.stop_sign,
            speed_limit=math.inf if isinstance(task, Family) else task.traffic.speed_limit,
            # SUMO moves a vehicle at the speed of a step's end, which puts it half a step ahead.
            lead=STEP_SECONDS / 2,
        )
        self._begin(site, seed)
        self._known: dict[str, tuple[int, int, float, float]] = {}
        self._load(looking=True)
        return self._arrive()

    def step(self, action: int | Decision) -> tuple[Outcome, Scene]:
        if self._result is Result.ONGOING and self._backend.displaced():
            self._load(looking=False)
        return super().step(action)

    def close(self) -> None:
        self._backend.close()
        self._folder.cleanup()

    def _load(self, looking: bool) -> None:
        """Bring SUMO to the present moment of the episode."""
        sumo = self.sumo = self._backend.load([*self.scenario.arguments, f"--seed={self._seed}"])
        sumo.simulationStep(self.scenario.warm_up - STEPS_BEFORE * STEP_SECONDS)
        self._attention = Attention(self.site.walls) if self._attentive else None
        for step in range(-STEPS_BEFORE, 1):
            if step == 0:
                self._add_ego()
            sumo.simulationStep()
            if looking:
                self._sight.look(self._objects(), self.steps[0].distance)
        if self.steps[0].speed:  # SUMO would not let it depart at speed before a junction.
            sumo.vehicle.setPreviousSpeed(EGO, self.steps[0].speed, 0)
        for later in self.steps[1:]:
            self._move(later.speed)

    def _add_ego(self) -> None:
        vehicle, place = self.sumo.vehicle, -SHORT_OF_THE_END - self.site.approach
        self.sumo.vehicletype.setAccel(EGO, self.site.launch.acceleration)
        at_rest = {
            "departLane": str(self.scenario.lane),
            "departPos": str(place),
            "departSpeed": "0",
        }
        vehicle.add(EGO, EGO, typeID=EGO, **at_rest)
        vehicle.setSpeedMode(EGO, RECKLESS_SPEED_MODE)
        vehicle.setLaneChangeMode(EGO, 0)
        vehicle.setSpeed(EGO, 0)

    def _move(self, speed: float) -> float:
        if self._attention and self.sumo.vehicle.getDistance(EGO) > self.site.approach:
            self._let_react(ego_box(self._ego()))
        self.sumo.vehicle.setSpeed(EGO, speed)
        self.sumo.simulationStep()
        return self.sumo.vehicle.getDistance(EGO) - self.site.approach

    def _let_react(self, ego: Boxes | None) -> None:
        if self._attention:
            self._attention.react(self.sumo, ego, self._objects(), list(self._known))

    def _run_on(self, steps: int) -> list[Objects]:
        if self._backend.displaced():
            self._load(looking=False)
        if EGO in self.sumo.vehicle.getIDList():
            self.sumo.vehicle.remove(EGO)
        self._let_react(None)
        traffic = []
        for _ in range(steps):
            self.sumo.simulationStep()
            traffic.append(self._objects())
        return traffic

    def _has_collided(self) -> bool:
        """SUMO's own verdict is the judge of our collision rule, and so does not use it."""
        if EGO in self.sumo.simulation.getCollidingVehiclesIDList():
            return True
        # People are judged by their footprints too, so that a hit beside a crossing counts.
        objects, ego = self._sight.truth[-1].objects, ego_box(self._ego())
        near = np.abs(objects.position - ego.centre) < abs(ego.half) + objects.reach
        if not (people := near & (objects.label == Label.PEDESTRIAN)).any():
            return False
        return bool((penetration(ego, objects.only(people)) > 0).any())

    def _is_in_a_lane(self, ego: Boxes) -> bool:
        return any(is_in(lane, ego) for lane in self.site.lanes)

    def _path(self, ego: Ego, distance: float) -> np.ndarray:
        if not distance:
            return self.scenario.path
        line = np.append(ego.position, self._layout.line[self._layout.along > distance + 0.5])
        return np.array((line.real, line.imag))

    def _ego(self) -> Ego:
        x, y, yaw, vx, vy, *size = _box(
            self.sumo.vehicle, EGO, self._vehicle.length, self._vehicle.width
        )
        return Ego(x, y, yaw, math.hypot(vx, vy), *size)

    def _objects(self) -> Objects:
        ids, labels, boxes, known = [], [], [], self._known
        for domain in (self.sumo.vehicle, self.sumo.person):
            for name in domain.getIDList():
                if name == EGO:
                    continue
                if name not in known:
                    kind = domain.getTypeID(name)
                    known[name] = len(known), LABELS[kind], *SIZES[kind]
                number, label, length, width = known[name]
                ids.append(number)
                labels.append(label)
                boxes.append(_box(domain, name, length, width))
        return Objects.of(ids, boxes, label=np.array(labels, np.uint8))


def _layout(scenario: Scenario, vehicle: VehicleSettings) -> _Layout:
    approach, half = approach_of(scenario), vehicle.length / 2
    line = np.append(approach, (scenario.path[0] + 1j * scenario.path[1])[2:])
    waiting = lengths_along(approach)[-1] - SHORT_OF_THE_END - half
    through = scenario.crossing_length + max(NOSE_CLEARANCE, CLEARANCE + vehicle.length)
    distances = even_steps(-BEFORE_THE_LINE, through + BEYOND_THE_EXIT)
    # SUMO keeps both ends of a vehicle on its lanes, so the middle cuts corners.
    route = Route.along(line, waiting + distances, half, -half)._replace(distance=distances)
    lanes = lanes_of(scenario, route.poses(np.arange(half, through, 1.5))[0], vehicle.width)
    return _Layout(scenario, line, lengths_along(line) - waiting, route, through, lanes)


def _box(domain: Any, name: str, length: float, width: float) -> tuple[float, ...]:
    # SUMO gives the front, and degrees clockwise from north.
    x, y = domain.getPosition(name)
    yaw = math.radians(90 - domain.getAngle(name))
    speed, cos, sin = domain.getSpeed(name), math.cos(yaw), math.sin(yaw)
    return x - cos * length / 2, y - sin * length / 2, yaw, speed * cos, speed * sin, length, width
