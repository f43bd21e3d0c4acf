"""The memory and the learner of one folder, wired together directly."""

import time
from contextlib import ExitStack

from selective_replay.learning.learner import Learner
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.run.folder import RunFolder
from selective_replay.run.intake import Intake
from selective_replay.run.progress import Progress
from selective_replay.settings import Settings


class Trainer:
    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        """Take the folder, and start from what it holds."""
        folder.check_settings(settings)
        self._save_every, self._saved_at = settings.run.save_every, time.monotonic()
        self._policy: OnnxPolicy | None = None
        earlier = folder.earlier(settings)
        self.learner = Learner(settings, folder.checkpoint, folder.policy, earlier.checkpoint)
        with ExitStack() as held:
            for file in (folder.memory, folder.checkpoint):
                held.callback(folder.lock(file).release)
            self.intake = Intake(settings, folder.memory, earlier.memory)
            self._set_up(settings, folder, held)
            folder.adopt(settings)
            self._held = held.pop_all()

    def _set_up(self, settings: Settings, folder: RunFolder, held: ExitStack) -> None:
        """Build the source of experience. What is put on `held` is undone by `close`."""

    @property
    def policy(self) -> OnnxPolicy:
        if self._policy is None or self._policy.version != self.learner.policy_version:
            self._policy = OnnxPolicy(self.learner.policy)
        return self._policy

    def learn(self) -> Progress:
        """Make the updates that are owed, and save if it is time."""
        learner, memory = self.learner, self.intake.memory
        learner.pace.observe(memory.offered)
        while learner.pace.counts.owed:
            learner.update(memory.sample(learner.batch_size))
        if "td_error" in self.intake.needs:
            self.intake.policy = self.policy
        if time.monotonic() - self._saved_at > self._save_every:
            self.save()
        counts = learner.updates, learner.pace.counts.skipped, learner.policy_version
        return Progress(self.intake.status(), *counts)

    def save(self) -> None:
        self.intake.save()
        self.learner.save()
        self._saved_at = time.monotonic()

    def close(self) -> None:
        with self._held:
            self.save()
