"""One vehicle at a stop line, in SUMO's traffic."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS, Outcome, Result
from selective_replay.scene.footprints import ego_box, penetration
from selective_replay.scene.launch import Launch
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.scene import Ego, Scene
from selective_replay.settings.sections import USUAL_LAUNCH, VehicleSettings
from selective_replay.worlds.sight import STEPS_BEFORE
from selective_replay.worlds.stop_line import StopLineWorld
from selective_replay.worlds.sumo.backends import open_backend
from selective_replay.worlds.sumo.families import Road, ego_of, road_of
from selective_replay.worlds.sumo.scenario import Scenario, scenario_in
from selective_replay.worlds.sumo.traffic import EGO, LABELS, SIZES
from selective_replay.worlds.task_files import Family, Junction, SumoTask

# Keeps the limits on acceleration and braking, but none of SUMO's care for other cars.
RECKLESS_SPEED_MODE = 0b100110
# The ego is through when its tail is this far beyond the junction, and its nose at least 15 m.
CLEARANCE, NOSE_CLEARANCE = 10.0, 15.0
MAX_CROSSING_STEPS = 150


class SumoWorld(StopLineWorld):
    def __init__(
        self,
        backend: str = "libsumo",
        timeout: float = 20.0,
        speed: float = 0,
        vehicle: VehicleSettings | None = None,
    ) -> None:
        super().__init__(timeout, speed, vehicle or VehicleSettings())
        self._backend = open_backend(backend)
        self._folder = tempfile.TemporaryDirectory(prefix="selective_replay_")
        self.shelf = Path(self._folder.name)
        """Where its scenarios are built. Worlds may share one."""
        self._scenarios: dict[Junction | Road, Scenario] = {}
        self.sumo: Any = None

    def reset(self, task: SumoTask, seed: int) -> Scene:
        self.begin(task, seed)
        return self.scene()

    def begin(self, task: SumoTask, seed: int) -> None:
        vehicle = self._vehicle
        place: Junction | Road
        if isinstance(task, Family):
            place = road_of(task, seed)
            launch, perception = ego_of(task, place, seed)
        else:
            place, perception = task, task.perception
            launch = USUAL_LAUNCH._replace(speed=task.traffic.speed_limit)
        if place not in self._scenarios:
            self._scenarios[place] = scenario_in(self.shelf, place, vehicle)
        self.scenario, self._seed = self._scenarios[place], seed
        self._launch = vehicle.launch(launch)
        self._begin(perception, seed)
        self._known: dict[str, tuple[int, int, float, float]] = {}
        beyond = max(NOSE_CLEARANCE, CLEARANCE + vehicle.length)
        self._through_after = self.scenario.crossing_length + beyond
        self._load(looking=True)

    def step(self, action: int) -> tuple[Outcome, Scene]:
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
        for step in range(-STEPS_BEFORE, 1 + self._steps):
            if step == 0:
                self._add_ego()
            sumo.simulationStep()
            if looking:
                self._sight.look(self._objects(), complex(*self.scenario.path[:, 0]))

    def _add_ego(self) -> None:
        vehicle = self.sumo.vehicle
        self.sumo.vehicletype.setAccel(EGO, self._launch.acceleration)
        at_rest = {"departLane": str(self.scenario.lane), "departPos": "-0.01", "departSpeed": "0"}
        vehicle.add(EGO, EGO, typeID=EGO, **at_rest)
        vehicle.setSpeedMode(EGO, RECKLESS_SPEED_MODE)
        vehicle.setLaneChangeMode(EGO, 0)
        vehicle.setSpeed(EGO, 0)

    def _advance(self) -> None:
        self.sumo.simulationStep()
        super()._advance()

    def _cross(self) -> Result:
        sumo = self.sumo
        sumo.vehicle.setSpeed(EGO, self._launch.speed)
        expected = self._launch.times(np.array(self._through_after)) / STEP_SECONDS
        for _ in range(max(MAX_CROSSING_STEPS, 2 * int(expected))):
            self._advance()
            if self._has_collided():
                return Result.COLLISION
            if sumo.vehicle.getDistance(EGO) >= self._through_after:
                return Result.SUCCESS
        return Result.TIMEOUT

    def _has_collided(self) -> bool:
        if EGO in self.sumo.simulation.getCollidingVehiclesIDList():
            return True
        if not self.sumo.person.getIDCount():
            return False
        # People are judged by their footprints too, so that a hit beside a crossing counts.
        objects = self._objects()
        people = objects.only(objects.label == Label.PEDESTRIAN)
        return bool((penetration(ego_box(self._ego()), people) > 0).any())

    def _scene(self, objects: Objects) -> Scene:
        # SUMO moves a vehicle at the speed of a step's end, which puts it half a step ahead.
        launch = Launch(self._launch.acceleration, self._launch.speed, -STEP_SECONDS / 2)
        now, path = self._steps * STEP_SECONDS, self.scenario.path
        return Scene(self._ego(), path, objects, now, self._through_after, (launch,))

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


def _box(domain: Any, name: str, length: float, width: float) -> tuple[float, ...]:
    # SUMO gives the front, and degrees clockwise from north.
    x, y = domain.getPosition(name)
    yaw = math.radians(90 - domain.getAngle(name))
    speed, cos, sin = domain.getSpeed(name), math.cos(yaw), math.sin(yaw)
    return x - cos * length / 2, y - sin * length / 2, yaw, speed * cos, speed * sin, length, width
