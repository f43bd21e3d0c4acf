"""Telling new messages from repeated ones, by their source and sequence number."""

from dataclasses import dataclass, field

MAX_SOURCES = 256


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
