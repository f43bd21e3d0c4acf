"""Opening, saving and closing the memory, the learner and the gate of one run folder."""

import time
from contextlib import ExitStack

from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.learning.learner import Learner, check_device
from selective_replay.memory.replay import ReplayMemory
from selective_replay.persistence.disk import Disk
from selective_replay.run.folder import RunFolder
from selective_replay.run.gate_control import open_gate
from selective_replay.run.lineage import Lineage
from selective_replay.run.progress import Progress
from selective_replay.safety.gate import Gate
from selective_replay.settings.model import Settings
from selective_replay.training.replay_service import ReplayService


def open_learner(settings: Settings, folder: RunFolder, disk: Disk) -> Learner:
    earlier = RunFolder.named(settings.init_from).checkpoint if settings.init_from else None
    files = folder.checkpoint, folder.policy, earlier
    crash_cost = settings.reward.crash_cost
    learner = Learner(settings.learner, settings.space, settings.seed, *files, disk, crash_cost)
    learner.writes_policy = not settings.gate.enabled
    return learner


class Trainer:
    def __init__(
        self,
        settings: Settings,
        folder: RunFolder,
        merged: tuple[ReplayMemory, Lineage] | None = None,
    ) -> None:
        """Take the folder, and start from what it holds."""
        folder.check_settings(settings)
        folder.check_earlier(settings)
        check_device(settings.learner)
        self.settings = settings
        self.disk = disk = Disk(folder.root, settings.run.disk_limit)
        self._save_every, self._saved_at = settings.run.save_every, time.monotonic()
        self._newest: OnnxPolicy | None = None
        self.gate: Gate | None = None
        with ExitStack() as held:
            for file in (folder.memory, folder.checkpoint):
                held.callback(folder.lock(file))
            self.learner = open_learner(settings, folder, disk)
            self.replay = ReplayService(settings, folder.memory, disk, merged)
            if settings.gate.enabled:
                held.callback(folder.lock(folder.gate))
                self.gate = open_gate(settings, folder, disk)
            self._set_up(settings, folder, held)
            folder.adopt(settings, disk)
            self._held = held.pop_all()

    def _set_up(self, settings: Settings, folder: RunFolder, held: ExitStack) -> None:
        """Build the source of experience. What is put on `held` is undone by `close`."""

    @property
    def policy(self) -> OnnxPolicy:
        """The one in force."""
        if self._newest is None or self._newest.version != self.learner.policy_version:
            self._newest = newest = OnnxPolicy(self.learner.policy)
            if self.gate:
                self.gate.judge(lambda: newest)
        return (self.gate and self.gate.policy) or self._newest

    def progress(self) -> Progress:
        learner = self.learner
        in_force = learner.policy_version, learner.policy_name
        if self.gate:
            in_force = self.policy.version, self.gate.store.record.in_force
        counts = learner.updates, learner.replay_ratio.counts.skipped
        return Progress(self.replay.status(), *counts, *in_force)

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at > self._save_every:
            self.save(wait=False)

    def save(self, wait: bool = True) -> None:
        # A checkpoint that got ahead of the memory's file would have its updates made twice.
        checkpoint = wait or self.learner.save_is_due
        self.replay.save(wait=checkpoint)
        if checkpoint:
            self.learner.save()
        if self.gate:
            self.gate.save(wait)
        self._saved_at = time.monotonic()

    def discard(self) -> None:
        """Close without saving."""
        self._held.close()

    def close(self) -> None:
        with self._held:
            self.save()
        self.disk.check()
