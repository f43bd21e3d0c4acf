"""What came of reading a bag."""

from collections import Counter
from dataclasses import dataclass, field

MAX_CAUSES = 10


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
