"""The memory's side of the loop: raw transitions in, ranked and stored transitions out."""

import time
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np

from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.crossing.actions import Result
from selective_replay.memory.composition import Composition
from selective_replay.memory.episodes import EpisodeJoiner, Sources
from selective_replay.memory.file import MemoryFile
from selective_replay.memory.replay import ReplayMemory
from selective_replay.memory.returns import full_returns, n_step_rows, step_discounts
from selective_replay.memory.transitions import Transitions
from selective_replay.messages import check_transitions
from selective_replay.persistence.disk import Disk
from selective_replay.run.folder import RunFolder
from selective_replay.run.lineage import Lineage, begin_run, inherit
from selective_replay.run.progress import MemoryStatus
from selective_replay.run.sizing import build_memory, unfinished_allowance
from selective_replay.safety.held_out import is_held_out
from selective_replay.settings.model import Settings


class ReplayService:
    def __init__(
        self,
        settings: Settings,
        file: Path,
        disk: Disk | None = None,
        merged: tuple[ReplayMemory, Lineage] | None = None,
    ) -> None:
        """Start from the file if there is one, and otherwise from a merge or from `init_from`."""
        self._settings, self._learner = settings, settings.learner
        self.memory, self._inherited = merged or (build_memory(settings), {})
        self.policy: OnnxPolicy | None = None
        self.episodes = 0
        self.joiner = EpisodeJoiner(
            unfinished_allowance(settings)[0], settings.memory.unfinished_seconds
        )
        self.sources, self.composition = Sources(), Composition()
        self._file = MemoryFile(file, disk)
        if state := self._file.load(self.memory):
            self.episodes, self.sources = state["episodes"], Sources(**state["sources"])
            self.composition = Composition(**state.get("census", {}))
            self.joiner.restore(state["unfinished"], time.monotonic())
            self._run, self._inherited = state["life"], state["lives"]
            del self._inherited[self._run]
            return
        if settings.init_from and not merged:
            # The contents stay, but episodes count from 0: they are the curriculum's position.
            self._inherited = inherit(self.memory, RunFolder.named(settings.init_from))
        self._run = begin_run(self.memory, settings, self._inherited)

    def receive(
        self, source: str, sequence: int, transitions: Transitions, label: str = ""
    ) -> None:
        """Take a source's numbered message once, however often it comes."""
        check_transitions(transitions, self._settings)
        if self.sources.admit(source, sequence):
            self.add(source, transitions, label)

    def add(self, source: str, transitions: Transitions, label: str = "") -> None:
        self.composition.label_next(self.memory, label)
        self._store(self.joiner.add(source, transitions, time.monotonic()))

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
            "census": vars(self.composition),
            "life": self._run,
            "lives": self._inherited | {self._run: own},
        }
        self._file.save(self.memory, state, wait)

    def _store(self, parts: Iterable[tuple[str, Transitions]]) -> None:
        for _, transitions in parts:
            ends = (transitions.terminated | transitions.truncated) & ~transitions.derived
            self.episodes += int(np.count_nonzero(ends))
            if self._settings.gate.enabled:
                # Before the returns, or the waits before a held-out transition would give it away.
                transitions = transitions.only(
                    ~is_held_out(transitions, self._settings.gate, self._settings.seed)
                )
                if not transitions.size:
                    continue
            rows = n_step_rows(transitions, self._learner.discount, self._learner.n_step)
            if self._settings.space.closed_loop:
                rows["alternatives"] = transitions.alternatives
            elif self._settings.space.risks:
                rows["collided"] = transitions.result == Result.COLLISION
            if "returns" in self.memory.needs:
                rows["returns"] = full_returns(transitions, self._learner.discount)
            if "td_error" in self.memory.needs:
                rows["td_error"] = self._td_errors(transitions)
            self.memory.add(**rows)
            self.composition.count_if_due(self.memory, self.episodes)

    def _td_errors(self, transitions: Transitions) -> np.ndarray:
        """One-step errors by the newest policy. Before the first one, every value counts as 0."""
        if self.policy is None:
            return transitions.reward
        now = self.policy.q_values(transitions.observation)[
            np.arange(transitions.size), transitions.action
        ]
        if self._settings.space.closed_loop:
            return transitions.reward - now
        later = self.policy.q_values(transitions.next_observation).max(axis=1)
        with np.errstate(all="ignore"):
            errors = (
                transitions.reward
                + step_discounts(transitions, self._learner.discount) * later
                - now
            )
            return np.nan_to_num(errors.astype(np.float32))
