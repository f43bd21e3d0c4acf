"""One self-contained page for any results."""

from itertools import cycle
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from selective_replay.evaluation.report import plots
from selective_replay.evaluation.report.crossing_section import crossing_section
from selective_replay.evaluation.report.measures import summary_of
from selective_replay.evaluation.report.results import Results
from selective_replay.evaluation.report.tables import (
    Table,
    change_tables,
    overall_table,
    risk_tables,
    task_table,
)


def page(results: Results) -> bytes:
    def pictures(panels: list[plots.Panel]) -> dict[str, str]:
        return {panel.title: plots.as_data_url(panel) for panel in panels}

    summary = summary_of(results)
    scored = {name: each for name, each in summary["methods"].items() if each["tasks"]}
    loader = FileSystemLoader(Path(__file__).parent)
    return (
        Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        .get_template("page.html")
        .render(
            title=results.title,
            seeds=sorted({seed for seeds in results.methods.values() for seed in seeds}),
            overall=overall_table(summary),
            changes=change_tables(results),
            finals=[task_table(name, each) for name, each in scored.items()],
            lines=plots.lines_of(results),
            task_colours=dict(zip(results.tasks(), cycle(plots.COLOURS))),
            curves=pictures(plots.curve_panels(results)),
            make_up=pictures(plots.composition_panels(results)),
            embedding=pictures(plots.embedding_panels(results)),
            crossings=crossing_section(results.drive)
            if results.drive and results.crossings
            else None,
            from_bags=any(each.get("bag.paths") for each in results.settings.values()),
            risk=results.risk,
            risk_panels=pictures(plots.risk_panels(results.risk)) if results.risk else {},
            risk_tables=risk_tables(results.risk) if results.risk else [],
            settings=_settings_tables(results),
        )
        .encode(errors="replace")
    )


def _settings_tables(results: Results) -> list[Table]:
    methods = results.settings
    names = dict.fromkeys(name for values in methods.values() for name in values)
    rows = [[name, *(_shown(each.get(name, "")) for each in methods.values())] for name in names]
    differing = [row for row in rows if len(set(row[1:])) > 1]
    shared = [row[:2] for row in rows if row not in differing]
    return [
        *([Table("Those that differ", ["setting", *methods], differing)] if differing else []),
        Table("Those that are shared" if differing else "", ["setting", "value"], shared),
    ]


def _shown(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
