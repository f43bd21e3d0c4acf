"""Crash-free drives in SUMO, by a careful driver who sometimes dawdles."""

from collections.abc import Iterator
from contextlib import closing
from itertools import count
from typing import NamedTuple

import numpy as np

from selective_replay.agent.baselines import time_to_collision
from selective_replay.crossing.actions import GO, SHORTEST_WAIT, STEP_SECONDS, Result
from selective_replay.crossing.clip import Step
from selective_replay.scene.scene import Scene
from selective_replay.seeds import traffic_seed
from selective_replay.settings.sections import SimSettings, VehicleSettings
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.tasks import load_task

GAP = 0.75
MOST_DAWDLING = 20
PATIENCE = 40.0
FILMED_METRES = 45


class Drive(NamedTuple):
    seed: int
    waited: int
    """Steps before the ego went."""
    scenes: list[Scene]
    """One for each step."""


class FilmedWorld(SumoWorld):
    def __init__(self) -> None:
        super().__init__(SimSettings(timeout=PATIENCE), VehicleSettings())

    def roll(self, speed: float) -> tuple[bool, float, Scene]:
        """Take one step. Return whether the ego has crashed, its metres so far, and the scene."""
        speed = self._drivetrain.follow(speed)
        self.steps.append(Step(self.steps[-1].time + STEP_SECONDS, self._move(speed), speed))
        self._sight.look(self._objects(), self.steps[-1].distance)
        self._locate()
        return self._has_collided(), self.steps[-1].distance, self.scene()

    def film_crossing(self) -> list[Scene]:
        """Go, and return each step's scene, or none after a collision."""
        scenes, travelled = [], 0.0
        while travelled < FILMED_METRES:
            crashed, travelled, scene = self.roll(self.site.launch.speed)
            if crashed:
                return []
            scenes.append(scene)
        return scenes


def drives(task_name: str, seed: int) -> Iterator[Drive]:
    """Yield drives without end, on training traffic. Those that crash or give up are left out."""
    task, rng = load_task(task_name), np.random.default_rng(seed)
    with closing(FilmedWorld()) as world:
        for episode in count():
            traffic = traffic_seed(seed, episode, test=False)
            scenes, dawdling = [world.reset(task, traffic)], rng.integers(1, MOST_DAWDLING)
            while len(scenes) <= dawdling or time_to_collision(scenes[-1], GAP).action != GO:
                outcome, scene = world.step(SHORTEST_WAIT)
                scenes.append(scene)
                if outcome.result is not Result.ONGOING:
                    break
            else:
                if crossing := world.film_crossing():
                    yield Drive(traffic, len(scenes) - 1, scenes + crossing)
