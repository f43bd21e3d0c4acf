"""Setting up a run in one process: from a simulator, or from bags."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.run.folder import RunFolder
from selective_replay.run.progress import Progress
from selective_replay.settings.model import Settings
from selective_replay.training.algorithm import Rollout, rollout, train, train_offline
from selective_replay.training.curriculum import Coordinator, TestRound, Trial
from selective_replay.training.rollouts import Tests, agent_with
from selective_replay.training.trainer import Trainer


class SimulatedRun(Trainer):
    def _set_up(self, settings: Settings, folder: RunFolder, held: ExitStack) -> None:
        held.callback(folder.lock(folder.tests))
        self.coordinator = Coordinator(settings, folder, self.disk)
        tasks, episodes = self.coordinator.tasks, self.coordinator.final_tests
        self.tests = held.enter_context(Tests(settings, tasks, episodes))
        self._bag = None
        if settings.bag.record:
            from selective_replay.datasets.rosbag2.recorder import RunBag

            folder.adopt(settings, self.disk)  # First, or the new bag would look like another's.
            self._bag = held.enter_context(closing(RunBag(folder.bag, settings)))

    def trials(self) -> Iterator[tuple[Trial | TestRound, Progress]]:
        return train(self, self.coordinator, self._drive, self._test)

    def _drive(self, trial: Trial, policy: OnnxPolicy) -> Rollout:
        agent, world = agent_with(policy, self.settings), self.tests.world
        episode = rollout(world, agent, trial.task, trial.seed, self.settings, trial.episode)
        if self._bag and episode.transitions:
            steps = episode.percepts, episode.decisions, episode.outcomes
            self._bag.record(*steps, episode.transitions, trial.name, policy.version)
        return episode

    def _test(self, tests: TestRound, policy: OnnxPolicy) -> Iterator[Rollout]:
        return self.tests.each(policy, tests.episodes)


class RecordedRun(Trainer):
    def _set_up(self, settings: Settings, folder: RunFolder, held: ExitStack) -> None:
        from selective_replay.training.bags.feed import Feed

        held.callback(folder.lock(folder.ledger))
        folder.adopt(settings, self.disk)  # First, or the new ledger would look like another's.
        self.feed = held.enter_context(closing(Feed(settings, folder, reads_ahead=True)))

    def steps(self) -> Iterator[None]:
        return train_offline(self, self.feed)
