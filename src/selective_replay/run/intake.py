"""The memory's side of the loop: raw rows in, ranked and stored rows out."""

import time
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np

from selective_replay.driving.actions import ACTIONS
from selective_replay.driving.encoders import ENCODERS
from selective_replay.errors import InputError
from selective_replay.memory.database import MemoryFile
from selective_replay.memory.episodes import EpisodeJoiner
from selective_replay.memory.layout import OBSERVATIONS
from selective_replay.memory.precision import precision_named
from selective_replay.memory.replay import ReplayMemory
from selective_replay.memory.returns import full_returns, n_step_rows, step_discounts
from selective_replay.memory.sources import Sources
from selective_replay.memory.steps import STEP_TYPES, Steps
from selective_replay.memory.strategies import STRATEGIES
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.run.progress import MemoryStatus
from selective_replay.settings import Settings


def _unfinished_allowance(settings: Settings) -> tuple[int, int]:
    """Return the rows and the bytes that unfinished episodes may take."""
    values = 2 * int(np.prod(ENCODERS[settings.driver.encoder].shape))
    row = 4 * values + sum(dtype.itemsize for dtype in STEP_TYPES.values())
    rows, budget = settings.memory.unfinished_rows, settings.memory.budget
    rows = min(rows, budget // 10 // row) if budget else rows
    return rows, rows * row


def build_memory(settings: Settings) -> ReplayMemory:
    own, encoder = settings.memory, ENCODERS[settings.driver.encoder]
    try:
        return ReplayMemory(
            encoder.shape,
            fifo=None if own.fifo < 0 else own.fifo,
            episodic=None if own.episodic < 0 else own.episodic,
            strategy=own.strategy,
            budget=own.budget - _unfinished_allowance(settings)[1] if own.budget else None,
            precision=own.precision,
            observation_range=encoder.bounds,
            episodic_share=own.episodic_share,
            num_actions=len(ACTIONS),
            coverage_distance=own.coverage_distance,
            coverage_group=own.coverage_group,
            seed=settings.seed,
        )
    except InputError as error:
        raise InputError(f"{error}: change memory.budget, memory.fifo or memory.episodic") from None


class Intake:
    def __init__(self, settings: Settings, file: Path, earlier: Path | None = None) -> None:
        """Start from the file if there is one, and otherwise from an earlier run's."""
        self._learner = settings.learner
        encoder = ENCODERS[settings.driver.encoder]
        self.shape = encoder.shape
        self._precision = precision_named(settings.memory.precision, encoder.bounds)
        self.memory = build_memory(settings)
        selects = self.memory.episodic.capacity > 0
        self.needs = STRATEGIES[settings.memory.strategy].needs if selects else ()
        self.policy: OnnxPolicy | None = None
        self.episodes = 0
        self.joiner = EpisodeJoiner(
            _unfinished_allowance(settings)[0], settings.memory.unfinished_seconds
        )
        self.sources = Sources()
        self._file = MemoryFile(file)
        if state := self._file.load(self.memory):
            self.episodes, self.sources = state["episodes"], Sources(**state["sources"])
            self.joiner.restore(state["unfinished"], time.monotonic())
        elif earlier and earlier != file:
            # The rows come along, but episodes count from 0: they are the curriculum's position.
            MemoryFile(earlier).load(self.memory)

    def receive(self, source: str, sequence: int, steps: Steps) -> None:
        """Take a source's numbered message once, however often it comes."""
        steps.check(self.shape, len(ACTIONS))
        for name in OBSERVATIONS:
            self._precision.check(name, getattr(steps, name))
        if self.sources.admit(source, sequence):
            self.add(source, steps)

    def add(self, source: str, steps: Steps) -> None:
        self._store(self.joiner.add(source, steps, time.monotonic()))

    def status(self) -> MemoryStatus:
        return MemoryStatus(self.episodes, self.memory.offered, len(self.memory), self.sources.gaps)

    def expire(self) -> None:
        self._store(self.joiner.expire(time.monotonic()))

    def save(self) -> None:
        state = {
            "episodes": self.episodes,
            "sources": asdict(self.sources),
            "unfinished": self.joiner.state(),
        }
        self._file.save(self.memory, state)

    def _store(self, parts: Iterable[Steps]) -> None:
        for steps in parts:
            rows = n_step_rows(steps, self._learner.discount, self._learner.n_step)
            if "returns" in self.needs:
                rows["returns"] = full_returns(steps, self._learner.discount)
            if "td_error" in self.needs:
                rows["td_error"] = self._td_errors(steps)
            self.memory.add(**rows)
            self.episodes += int(np.count_nonzero(steps.terminated | steps.truncated))

    def _td_errors(self, steps: Steps) -> np.ndarray:
        """One-step errors by the newest policy. Before the first one, every value counts as 0."""
        if self.policy is None:
            return steps.reward
        now = self.policy.q_values(steps.observation)[np.arange(steps.size), steps.action]
        later = self.policy.q_values(steps.next_observation).max(axis=1)
        with np.errstate(all="ignore"):
            errors = steps.reward + step_discounts(steps, self._learner.discount) * later - now
            return np.nan_to_num(errors.astype(np.float32))
