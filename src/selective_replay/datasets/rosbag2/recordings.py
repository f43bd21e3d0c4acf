"""Telling a recording's splits from separate recordings, such as day_1.mcap and day_2.mcap."""

from collections.abc import Callable
from typing import NamedTuple

from selective_replay.datasets.rosbag2.bag import Bag
from selective_replay.datasets.rosbag2.history import SECOND
from selective_replay.datasets.rosbag2.split import Split
from selective_replay.errors import InputError

MAX_OVERLAP, MAX_PAUSE = SECOND, 10 * SECOND


class Extent(NamedTuple):
    first: int | None
    last: int | None
    has_static_transforms: bool


def extent_of(split: Split) -> Extent:
    contents = split.contents
    static = any(n and topic.name.endswith("tf_static") for topic, n in contents.counts.items())
    first, last = contents.span or (None, None)
    return Extent(first, last, static)


def recordings_in(bag: Bag, measure: Callable[[Split], Extent]) -> list[Bag]:
    """A file stands alone if it neither goes on from the one before nor needs its transforms."""
    if bag.is_described or len(bag.splits) < 2:
        return [bag]
    groups: list[list[Split]] = []
    before = Extent(None, None, False)
    for split in bag.splits:
        try:
            own = measure(split)
        except InputError:  # Reading it will say why, and the others are not held up.
            groups += [[split], []]
            continue
        if not groups or _stands_alone(own, before):
            groups.append([])
            before = own
        groups[-1].append(split)
        if own.first is not None:
            before = Extent(*own[:2], own.has_static_transforms or before.has_static_transforms)
    return [bag.part(group) for group in groups if group]


def _stands_alone(own: Extent, before: Extent) -> bool:
    if own.first is None or before.first is None or before.last is None:
        return False
    goes_on = own.first > before.first and -MAX_OVERLAP <= own.first - before.last <= MAX_PAUSE
    return not goes_on and own.has_static_transforms >= before.has_static_transforms
