"""Where lanelets overlap, and who gives way there.

The rule is that of Autoware's intersection module (`generateObjectiveLanelets`): a lanelet in a
junction gives way to all that overlap it, except those that part from it and those that a rule
tells to yield to it. It is extended to crosswalks, and to junctions drawn with no `turn_direction`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from selective_replay.maps.graph import LaneletGraph
from selective_replay.maps.lanelets import Lanelet

THINNEST = 0.02
"""Metres. A thinner overlap comes from rounding the points of two bounds."""
GRAZING = 0.3
"""A road whose centre line gets no further than this into another lane only runs beside it."""
TOUCHING = 0.5
"""A crosswalk that ends this near to a road's centre line is on that road."""
HEADROOM = 2.5
"""A lanelet this far above another is on a bridge."""
JUNCTION_SIZE = 20.0
"""Metres before an overlap within which lanelets may be pieces of the same junction."""
RULE_REACH = 40.0
"""Metres before an overlap within which a rule of priority holds for it."""


class Conflict(NamedTuple):
    """An overlap with another lanelet."""

    other: Lanelet
    start: float
    """Metres along our own lanelet."""
    end: float
    other_start: float
    other_end: float


class Conflicts:
    def __init__(self, graph: LaneletGraph) -> None:
        self._graph = graph
        self._tree = shapely.STRtree([each.outline for each in graph.lanelets])
        self._found: dict[Lanelet, list[Conflict]] = {}

    def of(self, lanelet: Lanelet) -> list[Conflict]:
        """Return those with other traffic, whoever has priority."""
        if lanelet not in self._found:
            near = sorted(self._tree.query(lanelet.outline, "intersects"))
            others = (self._graph.lanelets[each] for each in near)
            found = (each for other in others for each in _overlaps(lanelet, other))
            self._found[lanelet] = [e for e in found if not self._is_same_traffic(lanelet, e)]
        return self._found[lanelet]

    def yielded(self, lanelet: Lanelet) -> list[Conflict]:
        """Return those in which it gives way."""
        return [each for each in self.of(lanelet) if self._gives_way(lanelet, each)]

    def _is_same_traffic(self, lanelet: Lanelet, conflict: Conflict) -> bool:
        if conflict.other.user != lanelet.user:
            return False
        theirs = self._entries(conflict.other, conflict.other_start)
        return not self._entries(lanelet, conflict.start).isdisjoint(theirs)

    def _entries(self, lanelet: Lanelet, start: float) -> set[tuple[int, int]]:
        """Return where it begins, and where the earlier pieces of its junction do."""
        earlier = self._graph.lead_in(lanelet, JUNCTION_SIZE - start)[1:]
        pairs = zip(earlier, start + np.cumsum([each.length for each in earlier]), strict=True)
        return {lanelet.entry, *(each.entry for each, back in pairs if back <= JUNCTION_SIZE)}

    def _gives_way(self, lanelet: Lanelet, conflict: Conflict) -> bool:
        if (other := conflict.other).user == "pedestrian":
            return bool(lanelet.axis.distance(other.outline) < TOUCHING)
        ours = self._graph.lead_in(lanelet, RULE_REACH - conflict.start)
        theirs = self._graph.lead_in(other, RULE_REACH - conflict.other_start)
        if _has_priority(ours, [*theirs, *self._graph.following(other)]):
            return False
        if lanelet.turn:
            return True
        if not lanelet.axis.intersects(other.outline.buffer(-GRAZING)):
            return False
        # A through road has priority over what turns into it or is told to stop.
        pieces = self._graph.lead_in(lanelet, JUNCTION_SIZE - conflict.start)
        is_minor = _is_told_to_yield(ours) or any(each.turn for each in pieces)
        return is_minor or not (other.turn or _is_told_to_yield(theirs))


def _overlaps(lanelet: Lanelet, other: Lanelet) -> Iterator[Conflict]:
    is_way_back = (other.entry, other.exit) == (lanelet.exit[::-1], lanelet.entry[::-1])
    if is_way_back or lanelet.id == other.id:
        return
    if lanelet.exit == other.entry or lanelet.entry == other.exit:
        return
    for part in shapely.get_parts(lanelet.outline.intersection(other.outline)):
        if part.area and not part.buffer(-THINNEST / 2).is_empty:
            corners = shapely.points(shapely.get_coordinates(part))
            ours, theirs = (shapely.line_locate_point(e.axis, corners) for e in (lanelet, other))
            height = np.interp(ours.mean(), lanelet.along, lanelet.heights)
            if not abs(height - np.interp(theirs.mean(), other.along, other.heights)) > HEADROOM:
                yield Conflict(other, ours.min(), ours.max(), theirs.min(), theirs.max())


def _has_priority(ours: list[Lanelet], theirs: list[Lanelet]) -> bool:
    rules = (rule for each in ours for rule in each.rules if each.id in rule.priority)
    return any(each.id in rule.yielding for rule in rules for each in theirs)


def _is_told_to_yield(lanelets: list[Lanelet]) -> bool:
    return any(rule.binds(each) for each in lanelets for rule in each.rules)
