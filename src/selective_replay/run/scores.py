"""How well a policy did."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from selective_replay.crossing.actions import Result, Verdict

Score = dict[str, Any]
Summary = dict[str, Any]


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


def shown(value: float | None, form: str = "{:.1%}") -> str:
    return "-" if value is None else form.format(value)
