"""The learner: updates at its pace, exports versioned policies, and keeps a checkpoint."""

from pathlib import Path

import numpy as np
import torch

from selective_replay.driving.actions import ACTIONS
from selective_replay.driving.encoders import ENCODERS
from selective_replay.errors import InputError
from selective_replay.learning.dqn import DoubleDqn
from selective_replay.learning.export import export_onnx
from selective_replay.learning.networks import q_network
from selective_replay.learning.pace import Pace
from selective_replay.memory.batch import Batch
from selective_replay.policy.onnx_policy import policy_metadata
from selective_replay.settings import Settings
from selective_replay.storage import check_format, pack, unpack, write_atomically

FORMAT = 1


class Learner:
    def __init__(
        self, settings: Settings, checkpoint: Path, policy_file: Path, earlier: Path | None = None
    ) -> None:
        """Start from the checkpoint if there is one, and otherwise from an earlier run's."""
        self._settings = own = settings.learner
        self._encoder = settings.driver.encoder
        self._checkpoint, self._policy_file = checkpoint, policy_file
        self.shape = ENCODERS[self._encoder].shape
        torch.set_num_threads(own.threads)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            network = q_network(self.shape, len(ACTIONS), own.hidden, own.dropout)
        self._network = network.to(_device(own.device))
        rng = np.random.default_rng(settings.seed)
        self._dqn = DoubleDqn(self._network, own.learning_rate, own.target_every, rng, own.guard)
        self.pace = Pace(own)
        self.batch_size = own.batch_size
        self.td_error = 0.0
        self.policy_version = 0
        if checkpoint.exists():
            self._restore(checkpoint)
        elif earlier and earlier != checkpoint:
            self._restore(earlier)
        else:
            self._export()

    @property
    def updates(self) -> int:
        return self._dqn.updates

    def update(self, batch: Batch) -> None:
        """Pay one of the updates that are owed."""
        errors = self._dqn.update(batch)
        self.pace.counts.owed -= 1
        if self.updates % self._settings.export_every == 0:
            self.td_error += 0.1 * (errors.abs().mean().item() - self.td_error)
            self._export()

    def save(self) -> None:
        state = {
            "format": FORMAT,
            "dqn": self._dqn.state(),
            "pace": self.pace.state(),
            "td_error": self.td_error,
            "policy": np.frombuffer(self.policy, np.uint8),
            "policy_version": self.policy_version,
        }
        write_atomically(self._checkpoint, pack(state))
        write_atomically(self._policy_file, self.policy)

    def _restore(self, checkpoint: Path) -> None:
        state = unpack(checkpoint.read_bytes(), checkpoint)
        check_format(state.get("format"), FORMAT, checkpoint)
        self._dqn.restore(state["dqn"])
        self.pace.restore(state["pace"])
        self.td_error = state["td_error"]
        self.policy: bytes = state["policy"].tobytes()
        self.policy_version = state["policy_version"]

    def _export(self) -> None:
        self.policy_version += 1
        metadata = policy_metadata(self._encoder, self.policy_version)
        self.policy = export_onnx(self._network, self.shape, metadata)


def _device(name: str) -> torch.device:
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"learner.device={name}, but torch sees no such GPU: use cpu")
    return device
