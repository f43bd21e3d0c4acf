"""Setting up a run in one process: from a simulator, or from bags."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

from selective_replay.agent.agent import Rollout
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.run.folder import RunFolder
from selective_replay.run.progress import Progress
from selective_replay.settings.model import Settings
from selective_replay.training.algorithm import train, train_offline
from selective_replay.training.curriculum import Coordinator, Trial
from selective_replay.training.rollouts import Order, Rollouts, workers_for
from selective_replay.training.trainer import Trainer
from selective_replay.worlds.tasks import load_tasks
from selective_replay.worlds.world import open_world


class SimulatedRun(Trainer):
    def _set_up(self, settings: Settings, folder: RunFolder, held: ExitStack) -> None:
        held.callback(folder.lock(folder.tests))
        self.coordinator = Coordinator(settings, folder, self.disk)
        tasks = load_tasks(settings.curriculum.tasks)
        world = held.enter_context(open_world(tasks, settings.sim, settings.vehicle))
        workers = workers_for(settings, tasks, self.coordinator.left(self.replay.status()))
        self.rollouts = held.enter_context(Rollouts(world, settings, workers, settings.bag.record))
        self._bag = None
        if settings.bag.record:
            from selective_replay.datasets.rosbag2.recorder import RolloutRecorder

            folder.adopt(settings, self.disk)  # First, or the new bag would look like another's.
            self._bag = held.enter_context(closing(RolloutRecorder(folder.bag, settings.bag)))

    def trials(self) -> Iterator[tuple[Trial, Progress]]:
        return train(self, self.coordinator, self._drive)

    def _drive(self, trial: Trial, policy: OnnxPolicy) -> Rollout:
        def order(each: Trial) -> Order:
            how = each.episode, not each.test, not each.test and self.settings.sim.derive
            return Order(policy, self.settings.driver, each.task, each.seed, *how)

        episode = self.rollouts.drive(order(trial), map(order, self.coordinator.after(trial)))
        if self._bag:
            self._bag.record(episode, trial.test, trial.name, policy.version)
        return episode


class RecordedRun(Trainer):
    def _set_up(self, settings: Settings, folder: RunFolder, held: ExitStack) -> None:
        from selective_replay.training.bags.feed import Feed

        held.callback(folder.lock(folder.ledger))
        folder.adopt(settings, self.disk)  # First, or the new ledger would look like another's.
        self.feed = held.enter_context(closing(Feed(settings, folder, reads_ahead=True)))

    def steps(self) -> Iterator[None]:
        return train_offline(self, self.feed)
