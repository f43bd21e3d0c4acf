"""One vehicle at a stop line, in SUMO's traffic."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from selective_replay.agent.actions import STEP_SECONDS, Outcome, Result
from selective_replay.scene.launch import Launch
from selective_replay.scene.objects import Objects
from selective_replay.scene.scene import Ego, Scene
from selective_replay.settings.sections import USUAL_LAUNCH, VehicleSettings
from selective_replay.worlds.stop_line import StopLineWorld, perceived
from selective_replay.worlds.sumo.backends import open_backend
from selective_replay.worlds.sumo.scenario import Scenario, build_scenario
from selective_replay.worlds.sumo.traffic import EGO, LABELS, SIZES
from selective_replay.worlds.task_files import Junction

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
        super().__init__(timeout, speed)
        self._vehicle = vehicle or VehicleSettings()
        self._backend = open_backend(backend)
        self._folder = tempfile.TemporaryDirectory(prefix="selective_replay_")
        self._scenarios: dict[Junction, Scenario] = {}
        self.sumo: Any = None

    def reset(self, task: Junction, seed: int) -> Scene:
        self.begin(task, seed)
        return self.scene()

    def begin(self, task: Junction, seed: int) -> None:
        if task not in self._scenarios:
            folder = Path(tempfile.mkdtemp(dir=self._folder.name))
            self._scenarios[task] = build_scenario(task, self._vehicle, folder)
        self.scenario, self._task, self._seed = self._scenarios[task], task, seed
        self._steps, self._result = 0, Result.ONGOING
        self._track_ids: dict[str, int] = {}
        vehicle, limit = self._vehicle, task.traffic.speed_limit
        self._sizes, self._labels = {EGO: (vehicle.length, vehicle.width)}, dict[str, int]()
        self._launch = vehicle.launch(USUAL_LAUNCH._replace(speed=limit))
        beyond = max(NOSE_CLEARANCE, CLEARANCE + vehicle.length)
        self._through_after = self.scenario.crossing_length + beyond
        self._load()

    def step(self, action: int) -> tuple[Outcome, Scene]:
        if self._result is Result.ONGOING and self._backend.displaced():
            self._load()
        return super().step(action)

    def close(self) -> None:
        self._backend.close()
        self._folder.cleanup()

    def _load(self) -> None:
        """Bring SUMO to the present moment of the episode."""
        sumo = self.sumo = self._backend.load([*self.scenario.arguments, f"--seed={self._seed}"])
        sumo.simulationStep(self.scenario.warm_up)
        at_rest = {"departLane": str(self.scenario.lane), "departPos": "-0.01", "departSpeed": "0"}
        sumo.vehicle.add(EGO, EGO, typeID=EGO, **at_rest)
        sumo.vehicle.setSpeedMode(EGO, RECKLESS_SPEED_MODE)
        sumo.vehicle.setLaneChangeMode(EGO, 0)
        sumo.vehicle.setSpeed(EGO, 0)
        for _ in range(1 + self._steps):
            sumo.simulationStep()

    def _advance(self) -> None:
        self.sumo.simulationStep()
        super()._advance()

    def _cross(self) -> Result:
        sumo = self.sumo
        sumo.vehicle.setSpeed(EGO, self._launch.speed)
        expected = self._launch.times(np.array(self._through_after)) / STEP_SECONDS
        for _ in range(max(MAX_CROSSING_STEPS, 2 * int(expected))):
            self._advance()
            if EGO in sumo.simulation.getCollidingVehiclesIDList():
                return Result.COLLISION
            if sumo.vehicle.getDistance(EGO) >= self._through_after:
                return Result.SUCCESS
        return Result.TIMEOUT

    def scene(self) -> Scene:
        names = [name for name in self.sumo.vehicle.getIDList() if name != EGO]
        ids = [self._track_ids.setdefault(name, len(self._track_ids)) for name in names]
        boxes = [self._track(name) for name in names]
        labels = np.array([self._labels[name] for name in names], np.uint8)
        x, y, yaw, vx, vy, length, width = self._track(EGO)
        ego = Ego(x, y, yaw, math.hypot(vx, vy), length, width)
        # SUMO moves a vehicle at the speed of a step's end, which puts it half a step ahead.
        launch = Launch(self._launch.acceleration, self._launch.speed, -STEP_SECONDS / 2)
        objects, now = Objects.of(ids, boxes, label=labels), self._steps * STEP_SECONDS
        scene = Scene(ego, self.scenario.path, objects, now, self._through_after, (launch,))
        return perceived(scene, self._task.perception, self._seed, self._steps)

    def _track(self, name: str) -> tuple[float, ...]:
        # SUMO gives the front bumper, and degrees clockwise from north.
        vehicle = self.sumo.vehicle
        x, y = vehicle.getPosition(name)
        yaw = math.radians(90 - vehicle.getAngle(name))
        speed, cos, sin = vehicle.getSpeed(name), math.cos(yaw), math.sin(yaw)
        if name not in self._sizes:
            kind = vehicle.getTypeID(name)
            self._sizes[name], self._labels[name] = SIZES[kind], LABELS[kind]
        length, width = self._sizes[name]
        x, y = x - cos * length / 2, y - sin * length / 2
        return x, y, yaw, speed * cos, speed * sin, length, width
