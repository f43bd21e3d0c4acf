"""What is kept of each crossing for the report: what was done, and what we would have done."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS, Result
from selective_replay.vehicle.moments import Moment, Review


class Advice(NamedTuple):
    time: float
    goes: bool
    risk: float
    """NaN where the policy predicts none."""


class CrossingRecord(NamedTuple):
    """Times are by the odometry's clock, and places in its frame."""

    went: float
    x: float
    y: float
    lanelet: int | None
    waited: float
    by: str
    """`person` or `policy`."""
    crashed: bool = False
    would_go: float | None = None
    """When the first `go` was advised. None if that had not happened by `went`."""
    risk: float | None = None
    """The predicted one at `would_go`, or else at the last moment."""
    collides: bool | None = None
    """Whether going at `would_go` did or would have. None where that cannot be told."""
    advised: bool = False
    """Whether the policy was asked at all."""

    def with_advice(
        self, advice: Sequence[Advice], times: Sequence[float], collisions: Sequence[bool | None]
    ) -> "CrossingRecord":
        """`times` are those of its moments, and `collisions` says what going at each does."""
        slack = STEP_SECONDS / 2
        if not (own := [e for e in advice if times[0] - slack <= e.time <= self.went + slack]):
            return self
        # A `go` of ours that was withdrawn is no part of the crossing that followed.
        first = next((e for e in (own if self.by == "person" else own[::-1]) if e.goes), None)
        risk = (first or own[-1]).risk
        judged = self._replace(risk=None if np.isnan(risk) else round(risk, 4), advised=True)
        if first is None:
            return judged
        moment = int(np.abs(np.array(times) - first.time).argmin())
        return judged._replace(would_go=round(first.time, 3), collides=collisions[moment])


def record_of(review: Review) -> CrossingRecord:
    passage = review.passage
    place = complex(passage.route.poses(passage.distances(passage.left_at))[0])
    return CrossingRecord(
        went=round(passage.left_at, 3),
        x=round(place.real, 2),
        y=round(place.imag, 2),
        lanelet=passage.yield_line and passage.yield_line.lanelet,
        waited=round(passage.left_at - review.moments[0].time, 3),
        by="policy" if passage.commanded else "person",
    )


def collisions_of(moments: Sequence[Moment]) -> list[bool | None]:
    return [each.going and each.going.result is Result.COLLISION for each in moments]
