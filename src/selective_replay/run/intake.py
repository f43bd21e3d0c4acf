"""The memory's side of the loop: raw rows in, ranked and stored rows out."""

import time
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np

from selective_replay.disk import Disk
from selective_replay.memory.census import Census
from selective_replay.memory.database import MemoryFile
from selective_replay.memory.episodes import EpisodeJoiner
from selective_replay.memory.replay import ReplayMemory
from selective_replay.memory.returns import full_returns, n_step_rows, step_discounts
from selective_replay.memory.sources import Sources
from selective_replay.memory.steps import Steps
from selective_replay.messages import check_steps
from selective_replay.policy.held_out import is_held_out
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.run.folder import RunFolder
from selective_replay.run.lives import Lives, begin_life, inherit
from selective_replay.run.progress import MemoryStatus
from selective_replay.run.sizing import build_memory, unfinished_allowance
from selective_replay.settings import Settings


class Intake:
    def __init__(
        self,
        settings: Settings,
        file: Path,
        disk: Disk | None = None,
        merged: tuple[ReplayMemory, Lives] | None = None,
    ) -> None:
        """Start from the file if there is one, and otherwise from a merge or from `init_from`."""
        self._settings, self._learner = settings, settings.learner
        self.memory, self._inherited = merged or (build_memory(settings), {})
        self.policy: OnnxPolicy | None = None
        self.episodes = 0
        self.joiner = EpisodeJoiner(
            unfinished_allowance(settings)[0], settings.memory.unfinished_seconds
        )
        self.sources, self.census = Sources(), Census()
        self._file = MemoryFile(file, disk)
        if state := self._file.load(self.memory):
            self.episodes, self.sources = state["episodes"], Sources(**state["sources"])
            self.census = Census(**state.get("census", {}))
            self.joiner.restore(state["unfinished"], time.monotonic())
            self._life, self._inherited = state["life"], state["lives"]
            del self._inherited[self._life]
            return
        if settings.init_from and not merged:
            # The rows come along, but episodes count from 0: they are the curriculum's position.
            self._inherited = inherit(self.memory, RunFolder(Path(settings.init_from)))
        self._life = begin_life(self.memory, settings, self._inherited)

    def receive(self, source: str, sequence: int, steps: Steps, label: str = "") -> None:
        """Take a source's numbered message once, however often it comes."""
        check_steps(steps, self._settings)
        if self.sources.admit(source, sequence):
            self.add(source, steps, label)

    def add(self, source: str, steps: Steps, label: str = "") -> None:
        self.census.label_next(self.memory, label)
        self._store(self.joiner.add(source, steps, time.monotonic()))

    def status(self) -> MemoryStatus:
        return MemoryStatus(self.episodes, self.memory.offered, len(self.memory), self.sources.gaps)

    def expire(self) -> None:
        self._store(self.joiner.expire(time.monotonic()))

    def save(self, wait: bool = True) -> None:
        own = self.memory.offered - sum(self._inherited.values())
        state = {
            "episodes": self.episodes,
            "sources": asdict(self.sources),
            "unfinished": self.joiner.state(),
            "census": vars(self.census),
            "life": self._life,
            "lives": self._inherited | {self._life: own},
        }
        self._file.save(self.memory, state, wait)

    def _store(self, parts: Iterable[tuple[str, Steps]]) -> None:
        for _, steps in parts:
            self.episodes += int(np.count_nonzero(steps.terminated | steps.truncated))
            if self._settings.gate.enabled:
                # Before the returns, or the waits before a held-out row would give it away.
                steps = steps.only(~is_held_out(steps, self._settings))
                if not steps.size:
                    continue
            rows = n_step_rows(steps, self._learner.discount, self._learner.n_step)
            if "returns" in self.memory.needs:
                rows["returns"] = full_returns(steps, self._learner.discount)
            if "td_error" in self.memory.needs:
                rows["td_error"] = self._td_errors(steps)
            self.memory.add(**rows)
            self.census.count_if_due(self.memory, self.episodes)

    def _td_errors(self, steps: Steps) -> np.ndarray:
        """One-step errors by the newest policy. Before the first one, every value counts as 0."""
        if self.policy is None:
            return steps.reward
        now = self.policy.q_values(steps.observation)[np.arange(steps.size), steps.action]
        later = self.policy.q_values(steps.next_observation).max(axis=1)
        with np.errstate(all="ignore"):
            errors = steps.reward + step_discounts(steps, self._learner.discount) * later - now
            return np.nan_to_num(errors.astype(np.float32))
