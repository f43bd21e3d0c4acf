"""Timing rivals in turn, so that whatever else the machine does falls on all of them alike."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

HEADER = ("Work", "Ours", "Beside", "Result", "Target")

Measure = Callable[[], float]


class Row(NamedTuple):
    """One line of the table."""

    work: str
    ours: str
    beside: str
    result: str
    target: str
    reached: bool | None

    def cells(self) -> tuple[str, ...]:
        verdict = {True: ": reached", False: ": **missed**", None: ""}[self.reached]
        return self.work, self.ours, self.beside, self.result, self.target + verdict


def seconds_each(work: Callable[[], object], calls: int) -> Measure:
    def measure() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        return (time.perf_counter() - start) / calls

    return measure


def in_turn(rivals: Mapping[str, Measure], rounds: int, warm: bool = True) -> dict[str, np.ndarray]:
    """Return each rival's figure for each round."""
    figures = np.array([[each() for each in rivals.values()] for _ in range(rounds + warm)])
    return dict(zip(rivals, figures[int(warm) :].T, strict=True))


def spread(figures: np.ndarray, unit: str = "") -> str:
    """Return the median, with the quartiles in brackets. Times are given in seconds."""
    scale = {"µs": 1e6, "ms": 1e3, "%": 100}.get(unit.strip(), 1)
    quartiles = np.percentile(figures, (25, 50, 75)) * scale
    digits = int(np.clip(2 - np.floor(np.log10(abs(quartiles[1]) or 1)), 0, 2))
    low, median, high = (f"{each:,.{digits}f}" for each in quartiles)
    return f"{median}{unit} ({low} to {high})"


def faster(
    work: str, ours: np.ndarray, peer: str, theirs: np.ndarray, unit: str, target: float | None
) -> Row:
    """Compare costs round by round, where ours should be `target` times as fast."""
    gain = theirs / ours
    figures = spread(ours, unit), f"{peer}: {spread(theirs, unit)}", spread(gain, "x as fast")
    if target is None:
        return Row(work, *figures, "", None)
    return Row(work, *figures, f"at least {target:.2g}x", bool(np.median(gain) >= target))


def dearer(
    work: str, ours: np.ndarray, base: str, theirs: np.ndarray, unit: str, limit: float | None
) -> Row:
    """Compare costs round by round, where ours should be at most `limit` times the base."""
    cost = ours / theirs
    figures = spread(ours, unit), f"{base}: {spread(theirs, unit)}", spread(cost, "x the cost")
    if limit is None:
        return Row(work, *figures, "", None)
    return Row(work, *figures, f"at most {limit:g}x", bool(np.median(cost) <= limit))
