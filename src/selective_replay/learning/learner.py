"""The learner: makes the pending updates, exports versioned policies, and keeps a checkpoint."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import torch

from selective_replay.agent.onnx_policy import OnnxPolicy, name_of, policy_metadata, replace_policy
from selective_replay.errors import InputError
from selective_replay.learning.checkpoint import FORMAT, read_checkpoint
from selective_replay.learning.dqn import DoubleDqn
from selective_replay.learning.export import Exporter, weights_in
from selective_replay.learning.networks import q_network
from selective_replay.learning.replay_ratio import UNKNOWN, Counts, ReplayRatio
from selective_replay.memory.fields import Batch
from selective_replay.persistence.disk import Disk, look_at
from selective_replay.persistence.storage import Copy, State, copy_before, write_state
from selective_replay.settings.sections import LearnerSettings, RewardSettings
from selective_replay.settings.spaces import MAX_POLICY_BYTES, Space

UNSAVED_UPDATES = 100
"""About as many as the usual backlog lets a restarted learner make again."""


class Learner:
    def __init__(
        self,
        settings: LearnerSettings,
        space: Space,
        seed: int,
        checkpoint: Path,
        policy_file: Path,
        earlier: Path | None = None,
        disk: Disk | None = None,
        crash_cost: float = RewardSettings().crash_cost,
    ) -> None:
        """Start from the checkpoint, or from an `earlier` run's, or else from the policy itself."""
        self._settings = settings
        self._disk = disk or Disk()
        self.writes_policy = True
        self._checkpoint, self._policy_file = checkpoint, policy_file
        self.space = space
        torch.set_num_threads(settings.threads)
        self._size = checked_size(space, settings)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            network = q_network(space, settings.hidden, settings.dropout, crash_cost)
        self._dqn = DoubleDqn(network.to(check_device(settings)), space, settings, seed)
        self._exporter = Exporter(self._dqn.policy_network, space)
        self.replay_ratio = ReplayRatio(settings)
        self.batch_size = settings.batch_size
        self.td_error = 0.0
        self.policy, self.policy_version = b"", 0
        self._named = b"", ""
        self._read = read = partial(read_checkpoint, batch_size=settings.batch_size)
        saved = self._disk.load(checkpoint, read)
        if state := saved or (earlier and look_at(earlier, read)):
            self._restore(state)
        else:
            self.export()
        self._known = self.policy_name
        if not checkpoint.exists() and self._recover_from_policy():
            saved = None
        self._saved = self._marks() if saved else None
        self._saved_at, self._saved_updates = time.monotonic(), self.updates
        self._exported = 0

    def _recover_from_policy(self) -> bool:
        """If the policy file is ahead of what is left of the checkpoints, take its weights."""
        try:
            policy = OnnxPolicy.read(self._policy_file)
            policy.check_fits(self.space)
        except InputError:
            return False
        weights = weights_in(policy.model)
        fits = sum(each.size for each in weights) == self._size
        if not fits or policy.version <= self.policy_version:
            return False
        updates = (policy.version - 1) * self._settings.export_every
        self._dqn.restore({"online": weights, "target": weights, "updates": updates})
        self.replay_ratio.counts = Counts(UNKNOWN, skipped=self.replay_ratio.counts.skipped)
        self.policy, self.policy_version = policy.model, policy.version
        self._known = self.policy_name
        self._disk.say(f"{self._checkpoint} is lost, so learning goes on from {self._policy_file}")
        return True

    @property
    def updates(self) -> int:
        return self._dqn.updates

    @property
    def policy_name(self) -> str:
        if self._named[0] is not self.policy:
            self._named = self.policy, name_of(self.policy)
        return self._named[1]

    def update(self, batch: Batch) -> None:
        """Make one of the pending updates."""
        errors = self._dqn.update(batch)
        self.replay_ratio.counts.pending -= 1
        if self.updates % self._settings.export_every == 0:
            self.td_error += 0.1 * (errors.abs().mean().item() - self.td_error)
            self.export()

    @property
    def save_is_due(self) -> bool:
        waited, unsaved = time.monotonic() - self._saved_at, self.updates - self._saved_updates
        return waited > self._settings.save_every or unsaved >= UNSAVED_UPDATES

    def save(self, wait: bool = True) -> None:
        """Without `wait`, save only when due: a checkpoint is large, and wears flash."""
        if not (wait or self.save_is_due):
            return
        if self._marks() != self._saved:
            if not self._disk.save(self._checkpoint, self._write):
                return
            self._saved, self._saved_updates = self._marks(), self.updates
        self._saved_at = time.monotonic()
        if self.writes_policy and self._exported != self.policy_version:
            saved = self._disk.save(self._policy_file, self._write_policy)
            self._exported = self.policy_version * saved

    def _write_policy(self) -> None:
        replace_policy(self._policy_file, self.policy, self._follows_from, self._disk)
        self._known = self.policy_name

    def _follows_from(self, model: bytes) -> bool:
        """A kill between the checkpoint and the policy leaves the one of the checkpoint before."""
        if name_of(model) == self._known:
            return True
        with suppress(InputError, OSError):
            return self._read(copy_before(self._checkpoint))["policy"].tobytes() == model
        return False

    def _marks(self) -> tuple[object, ...]:
        return self.updates, self.policy_version, self.replay_ratio.state()

    def _write(self) -> None:
        state = {
            "dqn": self._dqn.state(),
            "replay_ratio": self.replay_ratio.state(),
            "td_error": self.td_error,
            "policy": np.frombuffer(self.policy, np.uint8),
            "policy_version": self.policy_version,
        }
        write_state(self._checkpoint, state, FORMAT, Copy.PREVIOUS)

    def _restore(self, state: State) -> None:
        self._dqn.restore(state["dqn"])
        self.replay_ratio.restore(state["replay_ratio"])
        self.td_error = state["td_error"]
        self.policy = state["policy"].tobytes()
        self.policy_version = state["policy_version"]

    def export(self) -> None:
        self.policy_version += 1
        metadata = policy_metadata(self.space, self.policy_version)
        self.policy = self._exporter.model(metadata)


def check_device(settings: LearnerSettings) -> torch.device:
    device = torch.device(name := settings.device)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"learner.device={name}, but torch sees no such GPU: use cpu")
    return device


def checked_size(space: Space, settings: LearnerSettings) -> int:
    """Return how many parameters the network has, without making them."""
    with torch.device("meta"):
        network = q_network(space, settings.hidden, settings.dropout)
    size = sum(each.numel() for each in network.parameters())
    if 4 * size > MAX_POLICY_BYTES - 2**16:
        raise InputError(
            f"learner.hidden={list(settings.hidden)} makes a policy of {size / 2**18:,.0f} MiB, "
            f"and the limit is {MAX_POLICY_BYTES >> 20} MiB: use fewer or narrower layers"
        )
    return size
