"""Transitions from the scenes and outcomes of other publishers, which may arrive in any order.

Our own bridge and adapter make theirs from a whole clip instead.
"""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import (
    GO,
    LONGEST_WAIT,
    Outcome,
    Result,
    check_action,
    counterfactual_transitions,
    transition_of,
)
from selective_replay.crossing.counterfactuals import packed
from selective_replay.memory.transitions import Transitions
from selective_replay.settings.sections import RewardSettings
from selective_replay.settings.spaces import MANOEUVRES, Space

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

    def __init__(self, space: Space, rewards: RewardSettings) -> None:
        self._closed_loop, self._rewards = space.closed_loop, rewards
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
        if not self._closed_loop:
            check_action(report.outcome.action, LONGEST_WAIT)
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
        rows = self._of_going(reports) if self._closed_loop else self._of_each_step(reports)
        if not rows:
            return []
        self._sent = [RecordedEpisode(self.recordings, Transitions.joined(rows), reports[0].label)]
        self._sent_scenes = {report.scene_id for report in reports}
        self.recordings += 1
        return self._sent

    def _of_each_step(self, reports: list[OutcomeReport]) -> list[Transitions]:
        if not reports:
            return []
        seen = self._observations
        real = Transitions.joined(
            transition_of(
                seen[before], outcome, seen[after], self._rewards, episode=episode, step=step
            )
            for episode, step, before, after, outcome, *_ in reports
        )
        return [real, *counterfactual_transitions(real, reports[-1].counterfactuals, self._rewards)]

    def _of_going(self, reports: list[OutcomeReport]) -> list[Transitions]:
        """Outcomes tell only of one manoeuvre, which is to go, so a wait itself gives no row."""
        imagined = dict(enumerate(reports[-1].counterfactuals)) if reports else {}
        ended = [
            (report, outcome)
            for report in reports
            if (outcome := report.outcome if _went(report.outcome) else imagined.get(report.step))
        ]
        known = np.arange(len(MANOEUVRES))[None] == GO
        return [
            transition_of(
                self._observations[report.scene_id],
                outcome,
                np.empty(0),
                self._rewards,
                episode=report.episode,
                step=number,
                # The memory counts an episode by its last row, even if the vehicle never went.
                derived=number < len(ended) - 1,
                alternatives=packed(known, known & (outcome.result is Result.COLLISION))[0],
            )
            for number, (report, outcome) in enumerate(ended)
        ]


def _went(outcome: Outcome) -> bool:
    return outcome.action == GO and outcome.result.terminated
