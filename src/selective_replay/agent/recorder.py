"""Matching outcomes with the scenes that they name, which may arrive in any order."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import (
    Outcome,
    Result,
    counterfactual_transitions,
    transition_of,
)
from selective_replay.memory.transitions import Transitions
from selective_replay.settings.sections import RewardSettings

MAX_SCENES = 1024
MAX_STEPS = 512


class OutcomeReport(NamedTuple):
    """An outcome, and where it belongs."""

    episode: int
    step: int
    scene_id: int
    next_scene_id: int
    outcome: Outcome
    label: str
    counterfactuals: Sequence[Outcome | None] = ()
    """At an episode's end: by step, what going would have done in place of waiting."""


class RecordedEpisode(NamedTuple):
    sequence: int
    transitions: Transitions
    label: str


class Recorder:
    """Gathers an episode and hands it over whole. Each call returns what is ready to send."""

    def __init__(self, rewards: RewardSettings) -> None:
        self._rewards = rewards
        self._observations: OrderedDict[int, np.ndarray] = OrderedDict()
        self._reports: dict[int, OutcomeReport] = {}
        self._ending: OutcomeReport | None = None
        self._sent_scenes: set[int] = set()
        self._sent: list[RecordedEpisode] = []
        self.recordings = 0
        self.unmatched = 0

    def add_scene(self, scene_id: int, observation: np.ndarray) -> list[RecordedEpisode]:
        self._observations[scene_id] = observation
        if len(self._observations) > MAX_SCENES:
            self._observations.popitem(last=False)
        return self._finish() if self._is_whole() else []

    def add_report(self, report: OutcomeReport) -> list[RecordedEpisode]:
        ends = report.outcome.result is not Result.ONGOING
        if report.scene_id in self._sent_scenes:
            # The world is repeating itself, so the recording may have been lost on its way.
            return self._sent if ends else []
        ready = self._finish() if self._interrupts(report) else []
        self._reports[report.step] = report
        if ends:
            self._ending = report
        return ready + self._finish() if self._is_whole() else ready

    def _interrupts(self, report: OutcomeReport) -> bool:
        if not self._reports:
            return False
        same_step = self._reports.get(report.step, report)
        return (
            report.episode != next(iter(self._reports.values())).episode
            or report.scene_id != same_step.scene_id
            or len(self._reports) >= MAX_STEPS
        )

    def _has_scenes(self, report: OutcomeReport) -> bool:
        return report.scene_id in self._observations and report.next_scene_id in self._observations

    def _is_whole(self) -> bool:
        return (
            self._ending is not None
            and len(self._reports) > self._ending.step
            and all(map(self._has_scenes, self._reports.values()))
        )

    def _finish(self) -> list[RecordedEpisode]:
        reports = sorted(filter(self._has_scenes, self._reports.values()))
        self.unmatched += len(self._reports) - len(reports)
        self._reports, self._ending = {}, None
        if not reports:
            return []
        seen = self._observations
        transitions = Transitions.joined(
            transition_of(
                seen[before], outcome, seen[after], self._rewards, episode=episode, step=step
            )
            for episode, step, before, after, outcome, *_ in reports
        )
        derived = counterfactual_transitions(
            transitions, reports[-1].counterfactuals, self._rewards
        )
        transitions = Transitions.joined([transitions, *derived])
        self._sent = [RecordedEpisode(self.recordings, transitions, reports[0].label)]
        self._sent_scenes = {report.scene_id for report in reports}
        self.recordings += 1
        return self._sent
