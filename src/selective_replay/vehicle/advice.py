"""What is kept of each pass for the report: what was done, and what we would have done."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from selective_replay.crossing.actions import GO, STEP_SECONDS, Decision
from selective_replay.crossing.machine import NO_REASON, PATIENCE

THROUGH, COLLIDED, WITHDRAWN, STUCK, NOT_ASSESSED = RESULTS = (
    *("through", "collided", "withdrawn", "stuck", "not assessed"),
)
MUCH_EARLIER = 2.0
"""Seconds by which our advice to go must lead a person for the two to differ."""
MOST_CAUSES = 5


class Advice(NamedTuple):
    time: float
    decision: Decision


class Importance(IntEnum):
    ORDINARY = 0
    DISAGREEMENT = 1
    INCIDENT = 2
    COLLISION = 3


class CrossingRecord(NamedTuple):
    """One pass of a place to give way. Times are by the odometry's clock, places in its frame."""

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
    result: str = THROUGH
    """One of `RESULTS`."""
    why: str = ""
    """What led to any other result than `through`."""
    min_gap: float | None = None
    """The least metres between the vehicle and anyone. None if nobody was seen."""
    near_miss: bool = False
    causes: Sequence[dict[str, Any]] = ()
    """Why we waited, or would have: a `reason`, an `object` and `seconds`, the longest first."""
    doubt: str = ""
    """Why `collides` cannot be told, if it cannot."""
    id: str = ""
    """On a vehicle, a later record of the same pass replaces an earlier one."""

    @property
    def key(self) -> str:
        """A bag's pass is named by where it went, which is the same however the bag is cut."""
        return self.id or f"{self.went:.3f},{self.x:.2f},{self.y:.2f}"

    @property
    def differs(self) -> bool:
        """Whether our advice was not what a person did."""
        if not (self.by == "person" and self.advised) or self.result == NOT_ASSESSED:
            return False
        if self.would_go is None:
            return True
        return bool(self.collides) or self.went - self.would_go > MUCH_EARLIER

    @property
    def importance(self) -> Importance:
        if self.result == COLLIDED:
            return Importance.COLLISION
        unguided = self.result == NOT_ASSESSED and self.by == "policy" and not self.advised
        if self.near_miss or self.collides or unguided or self.result in (WITHDRAWN, STUCK):
            return Importance.INCIDENT
        return Importance.DISAGREEMENT if self.differs else Importance.ORDINARY

    def with_advice(
        self, advice: Sequence[Advice], times: Sequence[float], collisions: Sequence[bool | None]
    ) -> "CrossingRecord":
        """`times` are those of its moments, and `collisions` says what going at each does."""
        slack = STEP_SECONDS / 2
        if not (own := [e for e in advice if times[0] - slack <= e.time <= self.went + slack]):
            return self
        # A `go` of ours that was withdrawn is no part of the crossing that followed.
        ordered = own if self.by == "person" else own[::-1]
        first = next((each for each in ordered if each.decision.action == GO), None)
        risk = (first or own[-1]).decision.risk
        judged = self._replace(
            risk=None if np.isnan(risk) else round(risk, 4),
            advised=True,
            causes=self.causes or causes_of(own),
        )
        if first is None:
            return judged
        moment = int(np.abs(np.array(times) - first.time).argmin())
        return judged._replace(would_go=round(first.time, 3), collides=collisions[moment])

    def after(self, earlier: "CrossingRecord") -> "CrossingRecord":
        """Return it with an earlier part of the same long wait."""
        gaps = [each.min_gap for each in (self, earlier) if each.min_gap is not None]
        causes = (*self.causes, *earlier.causes)
        return self._replace(
            waited=round(self.waited + earlier.waited, 3),
            min_gap=min(gaps, default=None),
            causes=_longest(((e["reason"], e["object"]), e["seconds"]) for e in causes),
        )


def causes_of(decisions: Sequence[Advice]) -> list[dict[str, Any]]:
    """Each decision holds until the next, unless that is long in coming."""
    seconds = np.diff([each.time for each in decisions]).clip(0, PATIENCE).tolist()
    return _longest(
        ((decision.reason or NO_REASON, decision.cause), held)
        for (_, decision), held in zip(decisions, seconds, strict=False)
        if decision.action != GO
    )


def _longest(waits: Iterable[tuple[tuple[str, int | None], float]]) -> list[dict[str, Any]]:
    totals: dict[tuple[str, int | None], float] = {}
    for cause, seconds in waits:
        totals[cause] = totals.get(cause, 0.0) + seconds
    return [
        {"reason": reason, "object": None if who is None else int(who), "seconds": round(held, 1)}
        for (reason, who), held in sorted(totals.items(), key=lambda each: -each[1])[:MOST_CAUSES]
        if held >= STEP_SECONDS / 2
    ]


def counts_of(results: Iterable[str]) -> dict[str, int]:
    """Return the counts that the report, the summary and the diagnostics all give."""
    found = Counter(results)
    return {"passes": found.total(), **{name.replace(" ", "_"): found[name] for name in RESULTS}}
