"""Holding updates at a set ratio to experience."""

from dataclasses import asdict, dataclass

from selective_replay.persistence.storage import State
from selective_replay.settings.sections import LearnerSettings

UNKNOWN = -1
"""For transitions: all that the memory has been offered so far counts as learned."""


@dataclass
class Counts:
    transitions: int = 0
    pending: int = 0
    skipped: int = 0


class ReplayRatio:
    def __init__(self, settings: LearnerSettings) -> None:
        self._settings = settings
        self.counts = Counts()

    def observe(self, transitions: int) -> None:
        """Take note that the memory has been offered this many transitions in all."""
        counts = self.counts
        if counts.transitions == UNKNOWN:
            counts.transitions = transitions
        # The count falls if the memory restarted from an earlier save. That adds no updates.
        counts.pending += max(0, self._earned(transitions) - self._earned(counts.transitions))
        counts.transitions = transitions
        limit = max(1, int(self._settings.max_backlog * self._settings.updates_per_transition))
        if transitions == 0:
            limit = 0
        counts.skipped += max(0, counts.pending - limit)
        counts.pending = min(counts.pending, limit)

    def _earned(self, transitions: int) -> int:
        settings = self._settings
        return int(max(0, transitions - settings.warm_up) * settings.updates_per_transition)

    def state(self) -> State:
        return asdict(self.counts)

    def restore(self, state: State) -> None:
        self.counts = Counts(**state)
