"""One vehicle at a stop line, in SUMO's traffic."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from selective_replay.driving.actions import (
    GO,
    STEP_SECONDS,
    WAIT_STEPS,
    Outcome,
    Result,
    Verdict,
    check_action,
)
from selective_replay.driving.scene import Ego, Scene
from selective_replay.errors import InputError
from selective_replay.sim.backends import open_backend
from selective_replay.sim.scenario import CAR_LENGTH, CAR_WIDTH, EGO, Scenario, build_scenario
from selective_replay.sim.tasks import Task

# Keeps the limits on acceleration and braking, but none of SUMO's care for other cars.
RECKLESS_SPEED_MODE = 0b100110
# The ego is through when its nose is this far beyond the junction.
CLEARANCE = 15.0
MAX_CROSSING_STEPS = 150


class World:
    """Episodes that depend only on their task, their seed and the actions taken."""

    def __init__(self, backend: str = "libsumo", timeout: float = 20.0) -> None:
        self._backend = open_backend(backend)
        self._timeout_steps = round(timeout / STEP_SECONDS)
        self._folder = tempfile.TemporaryDirectory(prefix="selective_replay_")
        self._scenarios: dict[Task, Scenario] = {}
        self._sumo: Any = None
        self._result: Result | None = None

    def reset(self, task: Task, seed: int) -> Scene:
        if task not in self._scenarios:
            folder = Path(tempfile.mkdtemp(dir=self._folder.name))
            self._scenarios[task] = build_scenario(task, folder)
        self._scenario, self._task, self._seed = self._scenarios[task], task, seed
        self._steps, self._result = 0, Result.ONGOING
        self._track_ids: dict[str, int] = {}
        self._load()
        return self._scene()

    def step(self, action: int) -> tuple[Outcome, Scene]:
        check_action(action)
        if self._result is not Result.ONGOING:
            raise InputError("no episode is under way: call reset first")
        if self._backend.displaced():
            self._load()
        steps, self._result = self._cross() if action == GO else self._wait(WAIT_STEPS[action])
        self._steps += steps
        return Outcome(action, steps, self._result), self._scene()

    def verdict(self) -> Verdict:
        """A crossing runs to its end, so that it can be learned from, but a late one fails."""
        assert self._result is not None
        late = self._result is Result.SUCCESS and self._steps > self._timeout_steps
        return Verdict(Result.TIMEOUT if late else self._result, self._steps * STEP_SECONDS)

    def close(self) -> None:
        self._backend.close()
        self._folder.cleanup()

    def _load(self) -> None:
        """Bring SUMO to the present moment of the episode."""
        sumo = self._sumo = self._backend.load([*self._scenario.arguments, f"--seed={self._seed}"])
        sumo.simulationStep(self._scenario.warm_up)
        sumo.vehicle.add(EGO, EGO, typeID=EGO, departPos="-0.01", departSpeed="0")
        sumo.vehicle.setSpeedMode(EGO, RECKLESS_SPEED_MODE)
        sumo.vehicle.setLaneChangeMode(EGO, 0)
        sumo.vehicle.setSpeed(EGO, 0)
        for _ in range(1 + self._steps):
            sumo.simulationStep()

    def _wait(self, steps: int) -> tuple[int, Result]:
        steps_left = self._timeout_steps - self._steps
        for _ in range(min(steps, steps_left)):
            self._sumo.simulationStep()
        return (steps, Result.ONGOING) if steps < steps_left else (steps_left, Result.TIMEOUT)

    def _cross(self) -> tuple[int, Result]:
        sumo = self._sumo
        sumo.vehicle.setSpeed(EGO, self._task.traffic.speed_limit)
        for steps in range(1, MAX_CROSSING_STEPS + 1):
            sumo.simulationStep()
            if EGO in sumo.simulation.getCollidingVehiclesIDList():
                return steps, Result.COLLISION
            if sumo.vehicle.getDistance(EGO) >= self._scenario.crossing_length + CLEARANCE:
                return steps, Result.SUCCESS
        return MAX_CROSSING_STEPS, Result.TIMEOUT

    def _scene(self) -> Scene:
        names = [name for name in self._sumo.vehicle.getIDList() if name != EGO]
        ids = [self._track_ids.setdefault(name, len(self._track_ids)) for name in names]
        objects = np.array([self._track(name) for name in names]).reshape(-1, 7).T
        x, y, yaw, vx, vy, length, width = self._track(EGO)
        ego = Ego(x, y, yaw, math.hypot(vx, vy), length, width)
        return Scene(ego, self._scenario.path, objects, np.array(ids, np.uint64))

    def _track(self, name: str) -> tuple[float, ...]:
        # SUMO gives the front bumper, and degrees clockwise from north.
        vehicle = self._sumo.vehicle
        x, y = vehicle.getPosition(name)
        yaw = math.radians(90 - vehicle.getAngle(name))
        speed, cos, sin = vehicle.getSpeed(name), math.cos(yaw), math.sin(yaw)
        x, y = x - cos * CAR_LENGTH / 2, y - sin * CAR_LENGTH / 2
        return x, y, yaw, speed * cos, speed * sin, CAR_LENGTH, CAR_WIDTH
