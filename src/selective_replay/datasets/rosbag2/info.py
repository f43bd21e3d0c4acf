"""What `bag info` says."""

from collections import Counter
from typing import Any

from selective_replay.datasets.rosbag2.bag import Bag
from selective_replay.datasets.rosbag2.contents import Contents
from selective_replay.datasets.rosbag2.experience import Experience
from selective_replay.errors import InputError
from selective_replay.settings.model import Settings

Info = dict[str, Any]


def describe(bag: Bag, settings: Settings, must_open: bool) -> Info:
    """Count what the files really hold, and read the bag's beginning as training would."""
    contents, losses, missing = Contents(), [], ""
    used: tuple[str, ...] = ()
    try:
        contents, losses = bag.count(), bag.losses
        must_open = False
        experience = Experience(bag, settings, explains=False)
        used = experience.plan.topics
        experience.look()
    except InputError as error:
        if must_open:
            raise
        missing = str(error)
    first, last = contents.span or (0, 0)
    return {
        "path": str(bag.path),
        "files": [split.path.name for split in bag.splits],
        "bytes": bag.size,
        "seconds": (last - first) / 1e9,
        "messages": contents.messages,
        "topics": [
            {"name": topic.name, "type": topic.type, "messages": n, "used": topic.name in used}
            for topic, n in sorted(contents.counts.items())
        ],
        "trainable": not missing,
        "missing": missing,
        "losses": losses,
    }


def totals(bags: list[Info]) -> Info:
    counts: Counter[tuple[str, str]] = Counter()
    used = set()
    for topic in (topic for bag in bags for topic in bag["topics"]):
        counts[topic["name"], topic["type"]] += topic["messages"]
        used |= {topic["name"]} if topic["used"] else set()
    return {
        "messages": sum(counts.values()),
        "topics": [
            {"name": name, "type": kind, "messages": n, "used": name in used}
            for (name, kind), n in sorted(counts.items())
        ],
        "trainable": any(bag["trainable"] for bag in bags),
        "losses": [loss for bag in bags for loss in bag["losses"]],
        "bags": bags,
    }
