"""Joining the transitions of many sources into episodes, and taking each message once."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from selective_replay.memory.transitions import Transitions
from selective_replay.persistence.storage import State

MAX_SOURCES = 256


class EpisodeJoiner:
    """Holds each source's unfinished episode until it ends.

    An episode is also let go, as if truncated, when a step is missing, when its source falls
    silent, or when more than `max_rows` are held. So nothing is lost, and no return spans a hole.
    """

    def __init__(self, max_rows: int, max_age: float) -> None:
        self._max_rows = max_rows
        self._max_age = max_age
        # Each source's transitions and when it last sent any, the longest silent first.
        self._open: dict[str, tuple[Transitions, float]] = {}

    @property
    def held_rows(self) -> int:
        return sum(transitions.size for transitions, _ in self._open.values())

    def holds(self, source: str) -> bool:
        return source in self._open

    def add(
        self, source: str, transitions: Transitions, now: float
    ) -> Iterator[tuple[str, Transitions]]:
        """Yield the episodes that are now complete, many at a time, with their source."""
        if not transitions.size:
            return
        if source in self._open:
            transitions = Transitions.joined((self._open.pop(source)[0], transitions))
        start = transitions.size
        if not (transitions.terminated[-1] or transitions.truncated[-1]):
            earlier_ends = np.flatnonzero(transitions.run_ends()[:-1])
            start = int(earlier_ends[-1]) + 1 if len(earlier_ends) else 0
        if start:
            yield (
                source,
                transitions if start == transitions.size else transitions.only(slice(0, start)),
            )
        if start < transitions.size:
            # A copy, or a few held transitions would keep their whole message alive.
            self._open[source] = (
                Transitions.joined([transitions.only(slice(start, transitions.size))]),
                now,
            )
            while self.held_rows > self._max_rows:
                silent = next(iter(self._open))
                yield silent, self._open.pop(silent)[0]

    def expire(self, now: float) -> Iterator[tuple[str, Transitions]]:
        """Yield the transitions of sources that have been silent for too long."""
        for source, (transitions, heard) in list(self._open.items()):
            if now - heard > self._max_age:
                del self._open[source]
                yield source, transitions

    def state(self) -> State:
        return {source: transitions._asdict() for source, (transitions, _) in self._open.items()}

    def restore(self, state: State, now: float) -> None:
        for source, columns in state.items():
            columns.setdefault("result", np.zeros(len(columns["action"]), np.uint8))  # Format 1.
            self._open[source] = Transitions(**columns), now


@dataclass
class Sources:
    newest: dict[str, int] = field(default_factory=dict)
    """The last number of each source, the longest silent first."""
    repeats: int = 0
    gaps: int = 0
    """Messages that a source numbered but that never came."""
    gaps_after_first: int = 0
    """The same, less those before a source was first heard, as when a recording begins late."""

    def admit(self, source: str, sequence: int) -> bool:
        expected = self.newest.get(source, -1) + 1
        if sequence < expected:
            self.repeats += 1
            return False
        self.gaps += sequence - expected
        if self.newest.pop(source, None) is not None:
            self.gaps_after_first += sequence - expected
        self.newest[source] = sequence
        if len(self.newest) > MAX_SOURCES:
            del self.newest[next(iter(self.newest))]
        return True
