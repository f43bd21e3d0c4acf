"""The whole loop in one process: the classes of the ROS nodes, wired together directly."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

from selective_replay.driving.actions import Result
from selective_replay.learning.learner import Learner
from selective_replay.memory.steps import steps_from_rows
from selective_replay.policy.driver import Driver
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.run.coordinator import Coordinator, Trial
from selective_replay.run.folder import RunFolder
from selective_replay.run.intake import Intake
from selective_replay.run.progress import Progress
from selective_replay.settings import Settings
from selective_replay.sim.world import World


class Loop:
    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        """Take the folder, and start from what it holds."""
        folder.check_settings(settings)
        self._save_every = settings.run.save_every
        self.learner = Learner(settings, folder.checkpoint, folder.policy)
        with ExitStack() as held:
            for file in (folder.memory, folder.checkpoint, folder.tests):
                held.callback(folder.lock(file).release)
            self.intake = Intake(settings, folder.memory)
            self.coordinator = Coordinator(settings, folder)
            self._driver = Driver(settings)
            world = World(settings.sim.backend, settings.sim.timeout)
            self._world = held.enter_context(closing(world))
            folder.adopt(settings)
            self._held = held.pop_all()

    def trials(self) -> Iterator[tuple[Trial, Progress]]:
        """Drive the run, yielding before each episode: the safe moments to stop."""
        saved = time.monotonic()
        while trial := self.coordinator.next_trial(progress := self._learn()):
            yield trial, progress
            self._drive(trial)
            if time.monotonic() - saved > self._save_every:
                self.save()
                saved = time.monotonic()

    def save(self) -> None:
        self.intake.save()
        self.learner.save()

    def close(self) -> None:
        with self._held:
            self.save()

    def _learn(self) -> Progress:
        learner, memory, driver = self.learner, self.intake.memory, self._driver
        learner.pace.observe(memory.offered)
        while learner.pace.counts.owed:
            learner.update(memory.sample(learner.batch_size))
        if driver.policy is None or driver.policy.version != learner.policy_version:
            driver.swap(OnnxPolicy(learner.policy))
            self.intake.policy = driver.policy
        counts = learner.updates, learner.pace.counts.skipped, learner.policy_version
        return Progress(self.intake.status(), *counts)

    def _drive(self, trial: Trial) -> None:
        driver, world = self._driver, self._world
        before = driver.encode(world.reset(trial.task, trial.seed))
        rows: list[tuple[object, ...]] = []
        result = Result.ONGOING
        while result is Result.ONGOING:
            decision = driver.decide(before, trial.episode, len(rows), explore=not trial.test)
            outcome, scene = world.step(decision.action)
            after = driver.encode(scene)
            rows.append(driver.row(trial.episode, len(rows), before, outcome, after))
            before, result = after, outcome.result
        self.coordinator.record(trial, world.verdict())
        if not trial.test:
            self.intake.add("train", steps_from_rows(rows))
