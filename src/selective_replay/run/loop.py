"""The whole loop in one process: the classes of the ROS nodes, wired together directly."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

from selective_replay.driving.actions import Result
from selective_replay.memory.steps import steps_from_rows
from selective_replay.policy.driver import Driver
from selective_replay.run.coordinator import Coordinator, Trial
from selective_replay.run.folder import RunFolder
from selective_replay.run.progress import Progress
from selective_replay.run.trainer import Trainer
from selective_replay.settings import Settings
from selective_replay.sim.world import World


class Loop(Trainer):
    def _set_up(self, settings: Settings, folder: RunFolder, held: ExitStack) -> None:
        held.callback(folder.lock(folder.tests))
        self.coordinator = Coordinator(settings, folder, self.disk)
        self._driver = Driver(settings)
        self._world = held.enter_context(closing(World(settings.sim.backend, settings.sim.timeout)))
        self._bag = None
        if settings.bag.record:
            from selective_replay.bags.recorder import LoopRecorder

            self._bag = held.enter_context(closing(LoopRecorder(folder.bag, settings.bag)))

    def trials(self) -> Iterator[tuple[Trial, Progress]]:
        """Drive the run, yielding before each episode: the safe moments to stop."""
        while trial := self.coordinator.next_trial(progress := self.learn()):
            yield trial, progress
            self._drive(trial)

    def _drive(self, trial: Trial) -> None:
        driver, world, bag = self._driver, self._world, self._bag
        driver.swap(self.policy)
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
                bag.step(decision, self.policy.version, outcome, scene)
            after = driver.encode(scene)
            rows.append(driver.row(trial.episode, len(rows), before, outcome, after))
            before, result = after, outcome.result
        self.coordinator.record(trial, world.verdict())
        if not trial.test:
            steps = steps_from_rows(rows)
            self.intake.add("train", steps)
            if self.gate:
                self.gate.held_out.add(steps)
            if bag:
                bag.end(steps)
