"""The whole loop in one process: the classes of the ROS nodes, wired together directly."""

from collections.abc import Iterator
from contextlib import ExitStack

from selective_replay.run.coordinator import Coordinator, Trial
from selective_replay.run.folder import RunFolder
from selective_replay.run.players import GymPlayer, JunctionPlayer, Player
from selective_replay.run.progress import Progress
from selective_replay.run.trainer import Trainer
from selective_replay.settings import Settings


class Loop(Trainer):
    def _set_up(self, settings: Settings, folder: RunFolder, held: ExitStack) -> None:
        held.callback(folder.lock(folder.tests))
        self.coordinator = Coordinator(settings, folder, self.disk)
        self.player: Player = (
            GymPlayer(settings, held)
            if settings.environment.actions
            else JunctionPlayer(settings, folder.bag, held)
        )

    def trials(self) -> Iterator[tuple[Trial, Progress]]:
        """Drive the run, yielding before each episode: the safe moments to stop."""
        while trial := self.coordinator.next_trial(progress := self.learn()):
            yield trial, progress
            steps, verdict = self.player.play(trial, self.policy)
            self.coordinator.record(trial, verdict)
            if not trial.test:
                self.intake.add("train", steps, trial.name)
                if self.gate:
                    self.gate.held_out.add(steps)
