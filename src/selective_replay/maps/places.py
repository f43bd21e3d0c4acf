"""Finding the places at which a car gives way, however a map cuts its junctions into lanelets.

Each lanelet has zones, in which a car must not stand. Zones along one way that leave no room to
stand between them are one place.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from selective_replay.maps import signals
from selective_replay.maps.conflicts import JUNCTION_SIZE, Conflict, Conflicts
from selective_replay.maps.graph import Course, LaneletGraph
from selective_replay.maps.lanelets import Lanelet, Rule

LEAD = 100.0
"""Metres of lanelets on either side of a zone that are searched for more of its place."""
ROOM_TO_STAND = 6.0
LONGEST_SETBACK = 15.0
"""How far before its junction a stop line may be."""
LONGEST_PIECE = 15.0
"""Two junction lanelets in a row that are both longer than this are in different junctions."""
MARGIN = 1.0
"""How far before an overlap the car stops, where the map has neither a line nor an edge for it."""
UNDRAWN_CROSSING = 15.0
"""Metres across, where a sign or a rule says to give way to a road that the map leaves out."""
TURNING = np.radians(35)
WITH_STOP_LINES = "right_of_way", "all_way_stop", "traffic_sign", "road_marking", "crosswalk"


class Zone(NamedTuple):
    lanelet: Lanelet
    start: float
    """Metres along the lanelet."""
    end: float
    conflicts: tuple[Conflict, ...] = ()

    @property
    def is_mark(self) -> bool:
        """Whether it is only the point, before a junction, at which a sign or a rule applies."""
        return not (self.conflicts or self.lanelet.turn)


class Place(NamedTuple):
    """One way through a junction or over a crosswalk, on which a car gives way."""

    lanelet: int
    """The lanelet that names it."""
    course: Course
    stop: float
    """Metres along `course`."""
    exit: float
    turn: str
    is_drawn: bool
    must_stop: bool
    conflicts: tuple[Conflict, ...]


class Stream(NamedTuple):
    """The way of others who cross or join a place."""

    lanelet: Lanelet
    """The last of its lanelets that overlaps the place."""
    course: Course
    start: float
    """Metres along `course` at which the overlap begins."""
    end: float


class Survey:
    """A map's places, and why its other junction lanelets are none."""

    def __init__(self, graph: LaneletGraph) -> None:
        self.graph, self.conflicts = graph, Conflicts(graph)
        self._signals = signals.Signals(graph.lanelets)
        roads = [each for each in graph.lanelets if each.user == "car"]
        self._zones = {each: sorted(self._zones_of(each), key=lambda z: z.start) for each in roads}
        self.signalled: list[Lanelet] = []
        self.left_out: Counter[str] = Counter()
        self.places: list[Place] = []
        seen = set()
        for seed in (zone for zones in self._zones.values() for zone in zones):
            others = [each.other for each in seed.conflicts]
            zones = self._grown(seed, course := graph.course(seed.lanelet, LEAD, LEAD, others))
            in_junction = any(zone.lanelet.turn for zone in zones)
            if (seed.lanelet.turn or not in_junction) and zones not in seen:
                seen.add(zones)
                self._judge(zones, course)
        self.places.sort(key=lambda place: place.lanelet)

    def streams(self, place: Place, before: float, after: float) -> list[Stream]:
        """Return those that a place gives way to, with so many metres before and after it."""
        own = place.course.between(place.stop - ROOM_TO_STAND, place.exit)
        found = []
        for other in dict.fromkeys(each.other for each in place.conflicts):
            on_foot = other.user == "pedestrian"
            course = Course([other]) if on_foot else self.graph.course(other, before, after, own)
            pieces = course.between(course.starts[other] - JUNCTION_SIZE, course.end_of(other))
            overlaps = [each for each in place.conflicts if each.other in pieces]
            start = min(course.starts[each.other] + each.other_start for each in overlaps)
            end = max(course.starts[each.other] + each.other_end for each in overlaps)
            found.append(Stream(other, course, start, end))
        # A way that is cut into pieces is there once for each, and the last has it all.
        earlier = {e for s in found for e in s.course.between(s.start, s.end) if e is not s.lanelet}
        return [each for each in found if each.lanelet not in earlier]

    def _zones_of(self, lanelet: Lanelet) -> Iterator[Zone]:
        conflicts = self.conflicts.yielded(lanelet)
        if lanelet.turn:
            yield Zone(lanelet, 0, lanelet.length, tuple(conflicts))
            return
        for each in conflicts:
            start, end = each.start - MARGIN, each.end
            if each.other.user != "pedestrian":  # Lanelets are usually cut at a junction's edges.
                start = 0 if each.start < LONGEST_SETBACK else start
                end = lanelet.length if lanelet.length - end < JUNCTION_SIZE else end
            yield Zone(lanelet, start, end, (each,))
        for rule in (each for each in lanelet.rules if each.binds(lanelet)):
            lines = [at for line in rule.stop_lines for at in Course([lanelet]).crossings(line)]
            at = max(lines, default=lanelet.length)
            # On a two-way lanelet, a line is for those who drive towards its nearer end.
            is_ours = at > lanelet.length / 2 or len(lanelet.directions()) == 1
            crosses_road = any(each.other.user != "pedestrian" for each in conflicts)
            if is_ours if lines else not (lanelet.is_reversed or crosses_road):
                yield Zone(lanelet, at, at)

    def _grown(self, seed: Zone, course: Course) -> tuple[Zone, ...]:
        """Return the zones along a course that belong with one of them, in their order."""
        zones = [zone for each in course.lanelets for zone in self._zones[each]]
        groups: list[list[Zone]] = []
        reach = -np.inf
        for zone in zones:
            offset = course.starts[zone.lanelet]
            if offset + zone.start > reach:
                groups.append([])
            groups[-1].append(zone)
            room = LONGEST_SETBACK if zone.is_mark else ROOM_TO_STAND
            reach = max(reach, offset + zone.end + room)
        group = next(each for each in groups if seed in each)
        if not seed.lanelet.turn:
            return tuple(group)
        # Each junction is a place of its own, however near the next one is.
        at = group.index(seed)
        before = list(self._until_next_junction(group[at::-1], forward=False))
        return *before[::-1], seed, *self._until_next_junction(group[at:], forward=True)

    def _until_next_junction(self, zones: list[Zone], forward: bool) -> Iterator[Zone]:
        last = zones[0].lanelet
        for zone in zones[1:]:
            if zone.lanelet.turn:
                pair = (last, zone.lanelet) if forward else (zone.lanelet, last)
                if not self._are_pieces(*pair):
                    return
                last = zone.lanelet
            if not (forward and zone.is_mark):
                yield zone

    def _are_pieces(self, first: Lanelet, second: Lanelet) -> bool:
        """Whether two junction lanelets are one way through one junction."""
        following, previous = self.graph.following(first), self.graph.previous(second)
        if second not in following:
            return False
        short = [each for each in (first, second) if each.length < LONGEST_PIECE]
        if len(following) == len(previous) == 1:
            return bool(short)
        return any(all(e.other.user == "pedestrian" for e in self.conflicts.of(s)) for s in short)

    def _is_amid_signals(self, zones: list[Zone]) -> bool:
        """Whether lanelets with no turn and no rule of their own lie in a signalled junction."""
        return not any(zone.lanelet.turn for zone in zones) and any(
            each.other.turn and signals.has_light(each.other)
            for zone in zones
            for each in self.conflicts.of(zone.lanelet)
            if each.start < zone.end + ROOM_TO_STAND and each.end > zone.start - ROOM_TO_STAND
        )

    def _judge(self, zones: tuple[Zone, ...], course: Course) -> None:
        inner = [zone for zone in zones if not zone.is_mark] or list(zones[:1])
        start, entry = (min(course.starts[z.lanelet] + z.start for z in e) for e in (zones, inner))
        end = max(course.starts[zone.lanelet] + zone.end for zone in inner)
        end += UNDRAWN_CROSSING * inner[0].is_mark
        own = [zone.lanelet for zone in inner]
        # What stands before the previous junction's end belongs to that junction.
        passed = [e for e in course.between(0, start) if e.turn and e not in own]
        floor = course.end_of(passed[-1]) - MARGIN if passed else -np.inf
        bound = [(z.lanelet, r) for z in zones for r in z.lanelet.rules if r.binds(z.lanelet)]
        has_light = any(signals.has_light(each) for each in own if each.turn)
        has_light |= not bound and self._is_amid_signals(inner)
        earliest = max(floor, start - signals.LONGEST_SETBACK)
        if has_light or self._signals.control(course, earliest, (entry + end) / 2):
            self.signalled += own
            self.left_out["signal"] += 1
            return
        earliest = max(floor, min(start - MARGIN, entry - LONGEST_SETBACK))
        lanelets = [each for each in course.between(earliest, end) if each not in passed]
        conflicts = tuple(each for zone in zones for each in zone.conflicts)
        # Autoware's maps often list more junction lanelets as yielding than really conflict.
        is_marked = any(r.stop_lines or r.demands_stop or not each.turn for each, r in bound)
        if not (conflicts or is_marked):
            self.left_out["priority" if any(map(self.conflicts.of, own)) else "no conflict"] += 1
            return
        overlaps = (course.starts[z.lanelet] + e.start for z in zones for e in z.conflicts)
        latest = min(overlaps, default=(entry + end) / 2) + MARGIN
        rules = [rule for each in lanelets for rule in each.rules]
        signs = [rule for _, rule in bound if rule.demands_stop]
        drawn = _stops(signs, course, earliest, latest) or _stops(rules, course, earliest, latest)
        stop = max(drawn, default=start)
        named = [each for each, rule in bound if each.id in rule.yielding]
        named += [zone.lanelet for zone in inner if zone.lanelet.turn and zone.conflicts]
        named += [each for each in own if each.turn] + own
        turn = _turn(own, course.bend(stop, end))
        self.places.append(
            Place(named[0].id, course, stop, end, turn, bool(drawn), bool(signs), conflicts)
        )


def _stops(rules: list[Rule], course: Course, start: float, end: float) -> list[float]:
    lines = (line for rule in rules if rule.subtype in WITH_STOP_LINES for line in rule.stop_lines)
    return [at for line in lines for at in course.crossings(line) if start <= at <= end]


def _turn(lanelets: list[Lanelet], bend: float) -> str:
    if tagged := [each.turn for each in lanelets if each.turn]:
        return next((each for each in tagged if each != "straight"), "straight")
    return "straight" if abs(bend) < TURNING else "left" if bend > 0 else "right"
