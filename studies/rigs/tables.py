"""Printing a study's table, with what made it."""

from collections.abc import Iterable

from selective_replay.experiments.finished import provenance


def print_table(header: Iterable[str], rows: Iterable[Iterable[object]], source: str = "") -> None:
    """Print Markdown, a row at a time. Floats are rates, and shown as percentages."""
    header = list(header)
    for part in ([header, ["---"] * len(header)], rows):
        for row in part:
            cells = (f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
            print(f"| {' | '.join(cells)} |", flush=True)
    source = source or "Commit {commit}, on {machine}.".format(**provenance())
    print(f"\n{source}\n", flush=True)
