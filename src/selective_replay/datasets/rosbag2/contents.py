"""What a bag holds, whatever its storage."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


class BagTopic(NamedTuple):
    name: str
    type: str
    definition: str = ""
    """The message's definition, as .msg or IDL text. Humble's sqlite3 bags have none."""


Message = tuple[BagTopic, int, bytes]
"""A topic, when the message was recorded in nanoseconds, and the serialised message."""


@dataclass
class Contents:
    counts: Counter[BagTopic] = field(default_factory=Counter)
    """Messages on each topic, empty topics included."""
    span: tuple[int, int] | None = None
    """The times of the first and the last message."""

    @property
    def messages(self) -> int:
        return sum(self.counts.values())

    def add(self, topic: BagTopic, count: int) -> None:
        self.counts[topic] += count

    def cover(self, first: int, last: int) -> None:
        before = self.span or (first, last)
        self.span = min(first, before[0]), max(last, before[1])

    def merge(self, other: "Contents") -> None:
        for topic, count in other.counts.items():
            self.add(BagTopic(topic.name, topic.type), count)
        if other.span:
            self.cover(*other.span)
