"""A summary of several methods as tables of text, for pages and terminals alike."""

from typing import NamedTuple

from selective_replay.evaluation.report.results import Record, Results
from selective_replay.evaluation.risk import Risk
from selective_replay.run.scores import Summary, before_and_after, score_columns, shown

OVERALL = {
    "mean_success": ("mean success", "{:.1%}"),
    "worst_success": ("worst task", "{:.1%}"),
    "forgetting": ("forgetting", "{:.1%}"),
    "forward_transfer": ("forward transfer", "{:.2f}"),
    "distance_to_kept": ("distance to a kept state", "{:.3f}"),
    "same_task_neighbours": ("neighbours of the same task", "{:.1%}"),
}


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]


def overall_table(summary: Summary) -> Table:
    methods = summary["methods"]
    columns = {
        key: column
        for key, column in OVERALL.items()
        if any(each.get(key) is not None for each in methods.values())
    }
    rows = [
        [name]
        + [
            _with_interval(each.get(key), each["intervals"].get(key), form)
            for key, (_, form) in columns.items()
        ]
        for name, each in methods.items()
    ]
    return Table("Overall", ["method", *(heading for heading, _ in columns.values())], rows)


def task_table(name: str, method: Summary) -> Table:
    columns, shares = score_columns(method["tasks"]), method["memory_share"]
    header = ["task", *(heading for heading, _ in columns.values())]
    rows = [
        [task]
        + [
            _with_interval(score[key], score.get(f"{key}_interval"), form)
            for key, (_, form) in columns.items()
        ]
        + ([shown(shares[task])] if shares else [])
        for task, score in method["tasks"].items()
    ]
    return Table(name, [*header, "share of memory"] if shares else header, rows)


def change_tables(results: Results) -> list[Table]:
    """Return a table for each run that began from another: its tasks before and after."""
    return [
        Table(f"{name}, seed {seed}" if len(seeds) > 1 else name, *_changes(record))
        for name, seeds in results.methods.items()
        for seed, record in seeds.items()
        if record.before and record.final
    ]


def _changes(record: Record) -> tuple[list[str], list[list[str]]]:
    header, rows = before_and_after(record.before, record.final)
    if not record.stages:
        return header, rows
    trained = [sum(end - start for start, end in record.spans(task)) for task, *_ in rows]
    return [*header, f"training {record.unit}"], [
        [*row, f"{length:,}"] for row, length in zip(rows, trained, strict=True)
    ]


def risk_tables(risk: Risk) -> list[Table]:
    bins = [[f"{e.predicted:.1%}", f"{e.collided:.1%}", f"{e.moments:,}"] for e in risk.calibration]
    points = [
        [form.format(e.setting), shown(e.collision), shown(e.timeout), f"{e.mean_wait:.1f} s"]
        for form, own in (("policy, max_risk {:.1%}", risk.policy), ("rule, gap {:g} s", risk.rule))
        for e in own
    ]
    return [
        Table("Calibration", ["predicted risk", "collided", "moments"], bins),
        Table("Collisions against waiting", ["driver", "collision", "time-out", "waiting"], points),
    ]


def _with_interval(value: float | None, interval: float | None, form: str) -> str:
    return shown(value, form) + (f" ± {shown(interval, form).rstrip('%')}" if interval else "")
