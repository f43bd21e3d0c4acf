"""What a person sees of a run: a progress bar and tables."""

import math
import time
from collections.abc import Iterable, Mapping
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from selective_replay.run.scores import CONFIDENCE, Summary, before_and_after, score_columns, shown

VERDICTS_SHOWN = 10


class ProgressBar:
    """A bar on a terminal; elsewhere, as under `ros2 launch`, a line whenever the work changes."""

    def __init__(
        self, total: int, unit: str = "episode", line_every: float = math.inf, quiet: bool = False
    ) -> None:
        """A line also comes every `line_every` seconds. If `quiet`, those are the only ones."""
        self._unit, self._line_every, self._quiet = unit, line_every, quiet
        self._line_at = time.monotonic()
        self._console = Console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description:<20}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=self._console,
            refresh_per_second=2,
            transient=quiet,
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._row = self._bar.add_task("starting", total=total)
        self._total = total
        self._work = ""
        self._bar.start()

    def show(self, work: str, done: int) -> None:
        due = time.monotonic() - self._line_at > self._line_every
        if (due or (work != self._work and not self._quiet)) and not self._console.is_terminal:
            self.say(f"{self._unit} {done} of {self._total}: {work}")
            self._line_at = time.monotonic()
        self._work = work
        self._bar.update(self._row, description=work, completed=done)

    def say(self, line: str) -> None:
        self._console.out(line, highlight=False)

    def close(self) -> None:
        if self._console.is_terminal:
            self._bar.stop()


def print_table(summary: Summary) -> None:
    table, columns = Table("task"), score_columns(summary["tasks"])
    for heading, _ in columns.values():
        # Headings wrap, so that a terminal of 80 columns has room for the tasks' names.
        table.add_column(heading, justify="right", max_width=max(7, *map(len, heading.split())))
    for name, score in summary["tasks"].items():
        table.add_row(Text(name), *(shown(score[key], form) for key, (_, form) in columns.items()))
    table.add_section()
    table.add_row("mean", f"{summary['mean_success']:.1%}", style="bold")
    table.add_row("worst", f"{summary['worst_success']:.1%}")
    Console().print(table)
    if before := summary.get("before"):
        print(f"Before and after this run, with {CONFIDENCE:.0%} confidence intervals:")
        print_rows(*before_and_after(before, summary["tasks"]))


def print_rows(header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    table = Table(*header)
    for number, column in enumerate(table.columns):
        column.justify, column.overflow = "right" if number else "left", "fold"
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)


def print_bags(bags: Iterable[Mapping[str, Any]]) -> None:
    console = Console()
    for bag in bags:
        size = f"{bag['bytes'] / 1e6:,.1f} MB in {len(bag['files'])} file(s)"
        print(f"{bag['path']}: {bag['messages']:,} messages over {bag['seconds']:,.1f} s, {size}")
        table = Table()
        for heading, side in (("topic", "left"), ("type", "left"), ("messages", "right")):
            table.add_column(heading, justify=side, overflow="fold")  # type: ignore[arg-type]
        for topic in bag["topics"]:
            table.add_row(Text(topic["name"]), Text(topic["type"]), f"{topic['messages']:,}")
        console.print(table)
        for loss in bag["losses"]:
            print(f"Lost: {loss}")
        used = ", ".join(topic["name"] for topic in bag["topics"] if topic["used"])
        print(f"Trains from {used}" if bag["trainable"] else f"Cannot train: {bag['missing']}")


def print_policies(gate: Mapping[str, Any]) -> None:
    for policy in gate["policies"]:
        marks = {"in force": policy["in_force"], "best": policy["best"]}
        marks["pinned"] = policy["in_force"] and gate["pinned"]
        notes = ", ".join(name for name, holds in marks.items() if holds)
        print(f"{policy['version']:>8}  {policy['file']}  {notes}".rstrip())
    table = Table("time", "version", "verdict", "reckless", "timid", "reason", title_justify="left")
    for verdict in gate["verdicts"][-VERDICTS_SHOWN:]:
        rates = (
            f"{verdict[name]:.0%}" if name in verdict else "" for name in ("reckless", "timid")
        )
        words = (str(verdict[name]) for name in ("time", "version", "verdict"))
        table.add_row(*words, *rates, Text(verdict["reason"]))
    Console().print(table)
