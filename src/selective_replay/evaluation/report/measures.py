"""The figures of a method, over its seeds. Forgetting and transfer follow Continual World."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev

import numpy as np
from scipy.special import stdtrit

from selective_replay.evaluation.report.results import FORMAT, Record, Results
from selective_replay.run.scores import CONFIDENCE, Score, Summary, summarise

REFERENCE = "single"

Figures = dict[str, float | None]


def forgetting(record: Record) -> float | None:
    """Return the tasks' mean fall in success, from the end of their training to the run's.

    A task that the run only tests counts from the run's start. A single task shows no forgetting.
    """
    ends = dict(record.stages)
    falls = [
        score["success"] - record.final[task]["success"]
        for task, score in record.before.items()
        if task in record.final and task not in ends
    ]
    if not falls and len(ends) < 2:
        return None
    for task, end in ends.items():
        later_ends = [other for _, other in record.stages if other > end]
        tests = [(at, success) for at, success in record.curves.get(task, ()) if at >= end]
        if not (tests and record.final) or (later_ends and tests[0][0] >= later_ends[0]):
            return None
        falls.append(tests[0][1] - record.final[task]["success"])
    return _mean(falls)


def area(record: Record, task: str) -> float | None:
    """Return the mean success on a task while it was first trained on."""
    spans, curve = record.spans(task), record.curves.get(task, [])
    if not spans or len(curve) < 2 or curve[0][0] >= spans[0][1]:
        return None
    positions, successes = zip(*curve, strict=True)
    return float(np.interp(np.linspace(*spans[0], 1001), positions, successes).mean())


def forward_transfer(record: Record, references: Sequence[Record]) -> float | None:
    """Return the part of a single-task network's shortfall that earlier tasks made up for."""
    gains = []
    for task in record.final:
        own, alone = area(record, task), _mean(area(each, task) for each in references)
        if own is None or alone is None:
            return None
        if alone < 1:
            gains.append((own - alone) / (1 - alone))
    return _mean(gains)


def half_width(values: Sequence[float | None]) -> float | None:
    """Return half the width of Student's interval for the mean."""
    if len(known := [value for value in values if value is not None]) < 2:
        return None
    quantile = float(stdtrit(len(known) - 1, (1 + CONFIDENCE) / 2))
    return round(quantile * stdev(known) / len(known) ** 0.5, 9)


def summary_of(results: Results) -> Summary:
    references = list(results.methods.get(REFERENCE, {}).values())
    methods = {
        name: _method(seeds, [] if name == REFERENCE else references) | results.extras.get(name, {})
        for name, seeds in results.methods.items()
    }
    return {"format": FORMAT, "methods": methods}


def _method(seeds: Mapping[int, Record], references: Sequence[Record]) -> Summary:
    records = list(seeds.values())
    figures = {str(seed): _figures(record, references) for seed, record in seeds.items()}
    columns = {key: [each[key] for each in figures.values()] for key in figures[str(min(seeds))]}
    return {
        "tasks": {
            task: _averaged([each.final[task] for each in records if task in each.final])
            for task in dict.fromkeys(task for each in records for task in each.final)
        },
        **{key: _mean(values) for key, values in columns.items()},
        "intervals": {key: half_width(values) for key, values in columns.items()},
        "seeds": figures,
        "memory_share": _shares(records),
    }


def _figures(record: Record, references: Sequence[Record]) -> Figures:
    overall, scores = summarise(record.final), record.final.values()
    return {
        "mean_success": overall["mean_success"],
        "worst_success": overall["worst_success"],
        "mean_collision": _mean(score.get("collision") for score in scores),
        "mean_timeout": _mean(score.get("timeout") for score in scores),
        "forgetting": forgetting(record),
        "forward_transfer": forward_transfer(record, references),
    }


def _averaged(scores: Sequence[Score]) -> Score:
    means = {key: _mean(score.get(key) for score in scores) for key in scores[0]}
    return means | {"success_interval": half_width([score["success"] for score in scores])}


def _shares(records: Sequence[Record]) -> Figures:
    kept = [record.make_up[-1][1] for record in records if record.make_up]
    tasks = dict.fromkeys(task for each in records for task in each.final) if kept else {}
    return {task: _mean(rows.get(task, 0) / sum(rows.values()) for rows in kept) for task in tasks}


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), 9) if known else None
