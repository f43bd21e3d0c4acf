"""Playing one episode of a run, at a junction or in a Gymnasium environment."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Protocol

import numpy as np

from selective_replay.driving.actions import Result, Verdict
from selective_replay.memory.steps import Steps, steps_from_rows
from selective_replay.policy.driver import Driver
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.run.coordinator import Trial
from selective_replay.settings import Settings
from selective_replay.sim.gym_world import GymWorld
from selective_replay.sim.task_files import Junction
from selective_replay.sim.tasks import gym_tasks, load_tasks
from selective_replay.sim.world import World


class Player(Protocol):
    def play(self, trial: Trial, policy: OnnxPolicy) -> tuple[Steps, Verdict]: ...


class JunctionPlayer:
    def __init__(self, settings: Settings, bag: Path, held: ExitStack) -> None:
        self._driver = Driver(settings)
        self._world = held.enter_context(closing(World.of(settings)))
        self._bag = None
        if settings.bag.record:
            from selective_replay.bags.recorder import LoopRecorder

            self._bag = held.enter_context(closing(LoopRecorder(bag, settings.bag)))

    def play(self, trial: Trial, policy: OnnxPolicy) -> tuple[Steps, Verdict]:
        assert isinstance(trial.task, Junction)
        driver, world, bag = self._driver, self._world, self._bag
        driver.swap(policy)
        scene = world.reset(trial.task, trial.seed)
        if bag:
            bag.begin(scene, trial.episode, trial.test, trial.name)
        before = driver.encode(scene)
        rows: list[tuple[object, ...]] = []
        result = Result.ONGOING
        while result is Result.ONGOING:
            decision = driver.decide(before, trial.episode, len(rows), explore=not trial.test)
            decision = driver.shielded(decision, scene)
            outcome, scene = world.step(decision.action)
            if bag:
                bag.step(decision, policy.version, outcome, scene)
            after = driver.encode(scene)
            rows.append(driver.row(trial.episode, len(rows), before, outcome, after))
            before, result = after, outcome.result
        steps = steps_from_rows(rows)
        if bag and not trial.test:
            bag.end(steps)
        return steps, world.verdict()


class GymPlayer:
    def __init__(self, settings: Settings, held: ExitStack) -> None:
        self._driver = Driver(settings)
        tasks = gym_tasks(load_tasks(settings.curriculum.tasks))
        self._world = held.enter_context(closing(GymWorld(tasks)))

    def play(self, trial: Trial, policy: OnnxPolicy) -> tuple[Steps, Verdict]:
        def decide(observation: np.ndarray, step: int) -> int:
            return self._driver.decide(observation, trial.episode, step, not trial.test).action

        self._driver.swap(policy)
        return self._world.play(trial.name, trial.seed, trial.episode, decide)
