"""Joining the rows of many sources into episodes."""

from collections.abc import Iterator

import numpy as np

from selective_replay.memory.steps import Steps, joined
from selective_replay.storage import State


class EpisodeJoiner:
    """Holds each source's unfinished episode until it ends.

    A run of rows is also let go, as if truncated, when a step is missing, when its source falls
    silent, or when more than `max_rows` are held in all. So no row is lost, and no return
    reaches over a hole.
    """

    def __init__(self, max_rows: int, max_age: float) -> None:
        self._max_rows = max_rows
        self._max_age = max_age
        # Each source's rows and when it last sent any, the longest silent first.
        self._open: dict[str, tuple[Steps, float]] = {}

    @property
    def held_rows(self) -> int:
        return sum(steps.size for steps, _ in self._open.values())

    def holds(self, source: str) -> bool:
        return source in self._open

    def add(self, source: str, steps: Steps, now: float) -> Iterator[tuple[str, Steps]]:
        """Yield the rows whose runs are now complete, many runs at a time, with their source."""
        if not steps.size:
            return
        if source in self._open:
            steps = joined((self._open.pop(source)[0], steps))
        start = steps.size
        if not (steps.terminated[-1] or steps.truncated[-1]):
            earlier_ends = np.flatnonzero(steps.run_ends()[:-1])
            start = int(earlier_ends[-1]) + 1 if len(earlier_ends) else 0
        if start:
            yield source, steps if start == steps.size else steps.rows(0, start)
        if start < steps.size:
            # A copy, or a few held rows would keep their whole message alive.
            self._open[source] = joined([steps.rows(start, steps.size)]), now
            while self.held_rows > self._max_rows:
                silent = next(iter(self._open))
                yield silent, self._open.pop(silent)[0]

    def expire(self, now: float) -> Iterator[tuple[str, Steps]]:
        """Yield the rows of sources that have been silent for too long."""
        for source, (steps, heard) in list(self._open.items()):
            if now - heard > self._max_age:
                del self._open[source]
                yield source, steps

    def state(self) -> State:
        return {source: steps._asdict() for source, (steps, _) in self._open.items()}

    def restore(self, state: State, now: float) -> None:
        self._open = {source: (Steps(**columns), now) for source, columns in state.items()}
