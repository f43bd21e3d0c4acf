"""How well a policy did."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist, fmean
from typing import Any

from selective_replay.crossing.actions import Result, Verdict

Score = dict[str, Any]
Summary = dict[str, Any]
CONFIDENCE = 0.95


def score(verdicts: Sequence[Verdict]) -> Score:
    """Return rates from 0 to 1, the mean seconds of the successes, and the mean wait of all."""
    results = [verdict.result for verdict in verdicts]
    times = [verdict.seconds for verdict in verdicts if verdict.result is Result.SUCCESS]
    returns = [each.total_reward for each in verdicts if each.total_reward is not None]
    waits = [each.waited for each in verdicts if each.waited is not None]
    stands = [each.stood_inside for each in verdicts if each.stood_inside is not None]
    return {
        "success": results.count(Result.SUCCESS) / len(results),
        "collision": results.count(Result.COLLISION) / len(results),
        "timeout": results.count(Result.TIMEOUT) / len(results),
        "mean_time": round(fmean(times), 3) if times else None,
        "episodes": len(results),
        **({"mean_wait": round(fmean(waits), 3)} if waits else {}),
        **({"stood_inside": fmean(stands)} if stands else {}),
        **({"mean_return": round(fmean(returns), 3)} if returns else {}),
    }


def summarise(scores: Mapping[str, Score]) -> Summary:
    successes = [each["success"] for each in scores.values()]
    return {
        "tasks": dict(scores),
        "mean_success": round(fmean(successes), 9) if scores else None,
        "worst_success": min(successes, default=None),
    }


def score_columns(scores: Mapping[str, Score]) -> dict[str, tuple[str, str]]:
    """Return the heading and the format of each figure that such scores have."""
    keys = next(iter(scores.values()), {})
    columns = {
        "success": ("success", "{:.1%}"),
        "collision": ("ended early" if "mean_return" in keys else "collision", "{:.1%}"),
        "timeout": ("time-out", "{:.1%}"),
        "mean_time": ("steps", "{:.1f}")
        if "mean_return" in keys
        else ("time to cross", "{:.1f} s"),
        "mean_wait": ("waiting", "{:.1f} s"),
        "stood_inside": ("stood inside", "{:.1%}"),
        "mean_return": ("return", "{:.4g}"),
    }
    return {key: column for key, column in columns.items() if key in keys}


def wilson_interval(rate: float, episodes: int) -> tuple[float, float]:
    """Return Wilson's confidence interval, which also holds for rates at or near 0 and 1."""
    spread = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2 / episodes
    middle, half = rate + spread / 2, math.sqrt(spread * (rate * (1 - rate) + spread / 4))
    return max(0.0, (middle - half) / (1 + spread)), min(1.0, (middle + half) / (1 + spread))


def before_and_after(
    before: Mapping[str, Score], after: Mapping[str, Score]
) -> tuple[list[str], list[list[str]]]:
    """Return the header and the rows of a table that compares two policies on each task."""

    def cell(own: Score | None, key: str) -> str:
        if own is None:
            return shown(None)
        low, high = wilson_interval(own[key], own["episodes"])
        return f"{own[key]:.1%} ({100 * low:.1f}-{100 * high:.1f})"

    keys, columns = ("success", "collision"), score_columns(after)
    header = [f"{columns[key][0]} {when}" for key in keys for when in ("before", "after")]
    rows = [
        [task, *(cell(scores.get(task), key) for key in keys for scores in (before, after))]
        for task in after
    ]
    return ["task", *header], rows


def shown(value: float | None, form: str = "{:.1%}") -> str:
    return "-" if value is None else form.format(value)
