"""The experience by which policies are judged: some of the times that the vehicle went."""

import zlib
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.crossing.actions import GO, Result
from selective_replay.crossing.counterfactuals import unpacked
from selective_replay.crossing.manoeuvres import Manoeuvre
from selective_replay.errors import InputError
from selective_replay.memory import tables
from selective_replay.memory.file import MemoryFile
from selective_replay.memory.replay import ReplayMemory
from selective_replay.memory.transitions import Transitions
from selective_replay.persistence.disk import Disk, look_at
from selective_replay.seeds import Stream, uniform
from selective_replay.settings.sections import GateSettings
from selective_replay.settings.spaces import Space

KINDS = ("crashes", "crossings")


def is_held_out(transitions: Transitions, settings: GateSettings, seed: int) -> np.ndarray:
    """Return what the gate keeps and the memory leaves out. Both find the same ones."""
    held = (transitions.action == GO) & transitions.terminated
    for row in np.flatnonzero(held):
        where = int(transitions.episode[row]), zlib.crc32(transitions.observation[row].tobytes())
        held[row] = uniform(seed, Stream.HOLDING_OUT, *where) < settings.share
    return held


class Figures(NamedTuple):
    reckless: float
    """The part of the crashes in which the policy would go."""
    timid: float
    """The part of the safe crossings in which it would wait."""


class HeldOut:
    """A uniform sample of the crashes and one of the crossings, since crashes may be rare."""

    def __init__(
        self,
        settings: GateSettings,
        space: Space,
        seed: int,
        folder: Path,
        disk: Disk,
        earlier: Path,
    ) -> None:
        self._settings, self._seed, self._closed_loop = settings, seed, space.closed_loop
        self._stores = {kind: _store(space, settings.rows // 2, seed) for kind in KINDS}
        self._files = {kind: MemoryFile(folder / f"{kind}.db", disk) for kind in KINDS}
        for kind, store in self._stores.items():
            if self._files[kind].load(store) is None and earlier != folder:
                look_at(earlier / f"{kind}.db", partial(tables.read, memory=store))

    @property
    def counts(self) -> dict[str, int]:
        return {kind: len(store) for kind, store in self._stores.items()}

    def add(self, transitions: Transitions) -> None:
        held = is_held_out(transitions, self._settings, self._seed)
        if not held.any():
            return
        crashed = transitions.result == Result.COLLISION
        crashes, crossings = held & crashed, held & ~crashed
        if self._closed_loop:
            # Where braking collides too, going may be the least bad, which is not reckless.
            known, collides = unpacked(transitions.alternatives)
            crashes &= (known & ~collides)[:, Manoeuvre.BRAKE]
        for kind, rows in zip(KINDS, (crashes, crossings), strict=True):
            seen = transitions.observation[rows]
            self._stores[kind].add(
                observation=seen,
                action=transitions.action[rows],
                reward=transitions.reward[rows],
                discount=np.zeros(len(seen)),
                next_observation=np.zeros_like(transitions.next_observation[rows]),
            )

    def figures(self, policy: OnnxPolicy, max_risk: float) -> Figures:
        crashes, crossings = (_going(policy, store, max_risk) for store in self._stores.values())
        return Figures(crashes, 1 - crossings)

    def save(self, wait: bool) -> None:
        for kind, store in self._stores.items():
            self._files[kind].save(store, {}, wait)


def _store(space: Space, rows: int, seed: int) -> ReplayMemory:
    if not space.closed_loop:
        return ReplayMemory(space.shape, fifo=0, episodic=rows, seed=seed)
    return ReplayMemory(
        space.shape,
        fifo=0,
        episodic=rows,
        seed=seed,
        precision="uint8",
        observation_range=space.bounds,
        next_observations=False,
    )


def _going(policy: OnnxPolicy, store: ReplayMemory, max_risk: float) -> float:
    prediction = policy.predict(store.episodic.contents().observation)
    if not np.isfinite(prediction.q_values).all():
        raise InputError("its values are not finite on remembered experience")
    return float(np.mean(prediction.best_actions(max_risk) == GO))
