"""The experience by which policies are judged: some of the times that the vehicle went."""

import zlib
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selective_replay.disk import Disk, look_at
from selective_replay.driving.actions import GO
from selective_replay.errors import InputError
from selective_replay.memory import records
from selective_replay.memory.database import MemoryFile
from selective_replay.memory.replay import ReplayMemory
from selective_replay.memory.steps import Steps
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.seeds import Stream, uniform
from selective_replay.settings import Settings

KINDS = ("crashes", "crossings")


def is_held_out(steps: Steps, settings: Settings) -> np.ndarray:
    """Return the rows that the gate keeps and the memory leaves out. Both find the same ones."""
    held = (steps.action == GO) & steps.terminated
    for row in np.flatnonzero(held):
        where = int(steps.episode[row]), zlib.crc32(steps.observation[row].tobytes())
        held[row] = uniform(settings.seed, Stream.HOLDING_OUT, *where) < settings.gate.share
    return held


class Figures(NamedTuple):
    reckless: float
    """The part of the crashes in which the policy would go."""
    timid: float
    """The part of the safe crossings in which it would wait."""


class HeldOut:
    """A uniform sample of the crashes and one of the crossings, since crashes may be rare."""

    def __init__(self, settings: Settings, folder: Path, disk: Disk, earlier: Path) -> None:
        self._settings = settings
        shape = settings.space.shape
        self._stores = {
            kind: ReplayMemory(shape, fifo=0, episodic=settings.gate.rows // 2, seed=settings.seed)
            for kind in KINDS
        }
        self._files = {kind: MemoryFile(folder / f"{kind}.db", disk) for kind in KINDS}
        for kind, store in self._stores.items():
            if self._files[kind].load(store) is None and earlier != folder:
                look_at(earlier / f"{kind}.db", partial(records.read, memory=store))

    @property
    def counts(self) -> dict[str, int]:
        return {kind: len(store) for kind, store in self._stores.items()}

    def add(self, steps: Steps) -> None:
        held = is_held_out(steps, self._settings)
        if not held.any():
            return
        crashed = self._settings.reward.is_collision(steps.reward, steps.duration)
        for kind, rows in zip(KINDS, (held & crashed, held & ~crashed), strict=True):
            seen = steps.observation[rows]
            self._stores[kind].add(
                observation=seen,
                action=steps.action[rows],
                reward=steps.reward[rows],
                discount=np.zeros(len(seen)),
                next_observation=np.zeros_like(seen),
            )

    def figures(self, policy: OnnxPolicy) -> Figures:
        crashes, crossings = (self._going(policy, store) for store in self._stores.values())
        return Figures(crashes, 1 - crossings)

    def save(self, wait: bool) -> None:
        for kind, store in self._stores.items():
            self._files[kind].save(store, {}, wait)

    def _going(self, policy: OnnxPolicy, store: ReplayMemory) -> float:
        values = policy.q_values(store.episodic.contents().observation)
        if not np.isfinite(values).all():
            raise InputError("its values are not finite on remembered experience")
        return float(np.mean(values.argmax(axis=1) == GO))
