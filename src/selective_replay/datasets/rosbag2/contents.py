"""What a bag holds, whatever its storage, and the tally of what came of reading it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_CAUSES = 10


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


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)
    """Messages that were left out, by their cause."""

    def refuse(self, topic: str, cause: object, count: int = 1) -> None:
        if not count:
            return
        text = f"on {topic}: {cause}"
        known = text in self.refusals or len(self.refusals) < MAX_CAUSES
        self.refusals[text if known else "for other causes"] += count

    def warnings(self) -> list[str]:
        found = [f"left out {count:,} messages {cause}" for cause, count in self.refusals.items()]
        counts = self.counts
        if lost := counts["lost_messages"]:
            found.append(f"{lost:,} messages of transitions were never recorded")
        if spoilt := counts["spoilt_objects"]:
            found.append(
                f"{spoilt:,} times, an object held NaN or a value beyond 1e9: a velocity was then "
                "estimated from its positions, and one with no position was left out"
            )
        if counts["contradicted_crossings"]:
            found.append(
                f"{counts['contradicted_crossings']:,} of {counts['crossings']:,} real crossings "
                "seem to hit something, so no outcome of going was learned from them: "
                "check the vehicle.* settings and the frames"
            )
        if counts["velocities_at_odds"] > counts["velocities_checked"] / 4:
            found.append(
                "the objects' velocities disagree with their positions: check bag.twist_frame"
            )
        return found
