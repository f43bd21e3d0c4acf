"""The memory, the learner and the gate of one folder, wired together directly."""

import time
from contextlib import ExitStack

from selective_replay.disk import Disk
from selective_replay.learning.learner import Learner, check_device
from selective_replay.memory.replay import ReplayMemory
from selective_replay.policy.gate import Gate
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.run.folder import RunFolder
from selective_replay.run.intake import Intake
from selective_replay.run.lives import Lives
from selective_replay.run.progress import Progress
from selective_replay.settings import Settings


class Trainer:
    def __init__(
        self,
        settings: Settings,
        folder: RunFolder,
        merged: tuple[ReplayMemory, Lives] | None = None,
    ) -> None:
        """Take the folder, and start from what it holds."""
        folder.check_settings(settings)
        folder.check_earlier(settings)
        check_device(settings)
        self.disk = disk = Disk(folder.root, settings.run.disk_limit)
        self._save_every, self._saved_at = settings.run.save_every, time.monotonic()
        self._newest: OnnxPolicy | None = None
        self.gate: Gate | None = None
        with ExitStack() as held:
            for file in (folder.memory, folder.checkpoint):
                held.callback(folder.lock(file))
            self.learner = Learner(settings, folder.checkpoint, folder.policy, disk)
            self.intake = Intake(settings, folder.memory, disk, merged)
            if settings.gate.enabled:
                held.callback(folder.lock(folder.gate))
                self.gate = Gate(settings, folder.gate, folder.policy, disk)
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

    def learn(self) -> Progress:
        """Make the updates that are owed, and save if it is time."""
        learner, memory = self.learner, self.intake.memory
        learner.pace.observe(memory.offered)
        while learner.pace.counts.owed:
            learner.update(memory.sample(learner.batch_size))
        if "td_error" in self.intake.memory.needs:
            self.intake.policy = self.policy
        in_force = learner.policy_version, learner.policy_name
        if self.gate:
            in_force = self.policy.version, self.gate.shelf.record.in_force
        self.save_if_due()
        counts = learner.updates, learner.pace.counts.skipped
        return Progress(self.intake.status(), *counts, *in_force)

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at > self._save_every:
            self.save(wait=False)

    def save(self, wait: bool = True) -> None:
        for part in (self.intake, self.learner, self.gate):
            if part:
                part.save(wait)
        self._saved_at = time.monotonic()

    def discard(self) -> None:
        """Close without saving."""
        self._held.close()

    def close(self) -> None:
        with self._held:
            self.save()
        self.disk.check()
