"""How well a policy did."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from selective_replay.driving.actions import Result, Verdict

Score = dict[str, Any]
Summary = dict[str, Any]


def score(verdicts: Sequence[Verdict]) -> Score:
    """Return rates from 0 to 1, and the mean seconds of the successful episodes, if any."""
    results = [verdict.result for verdict in verdicts]
    times = [verdict.seconds for verdict in verdicts if verdict.result is Result.SUCCESS]
    return {
        "success": results.count(Result.SUCCESS) / len(results),
        "collision": results.count(Result.COLLISION) / len(results),
        "timeout": results.count(Result.TIMEOUT) / len(results),
        "mean_time": round(fmean(times), 3) if times else None,
        "episodes": len(results),
    }


def summarise(scores: Mapping[str, Score]) -> Summary:
    successes = [each["success"] for each in scores.values()]
    return {
        "tasks": dict(scores),
        "mean_success": round(fmean(successes), 9) if scores else None,
        "worst_success": min(successes, default=None),
    }
