"""Laying out a place of a Lanelet2 map as the links of one SUMO junction."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import shapely

from selective_replay.maps.conflicts import JUNCTION_SIZE
from selective_replay.maps.graph import Course
from selective_replay.maps.lanelets import Lanelet, line_string
from selective_replay.maps.places import MARGIN, Place, Survey
from selective_replay.scene.route import lengths_along
from selective_replay.worlds.sumo.cutting import SECONDS_IN_SIGHT, SHORTEST_ARM
from selective_replay.worlds.sumo.drawn_network import SIDE_BY_SIDE, Link, Strip
from selective_replay.worlds.sumo.families import SIDEWAYS_ACCELERATION
from selective_replay.worlds.sumo.roads import PAVEMENT, WALK

APPROACH, EXIT = "approach", "exit"
SHORTEST_FEED, LONGEST_FEED = 40.0, 400.0
SAME_LANE = 1.0
"""Lines that run the same way this near to each other are one lane."""
EGO_ROOM = 15.0
"""Metres before the stop line and after the exit in which SUMO could not see a collision."""


@dataclass(eq=False)
class _Way:
    """A course, and the stretch of it that lies in the junction."""

    course: Course
    start: float
    end: float
    lanelet: Lanelet

    def line(self) -> shapely.LineString:
        return line_string(self.course.line(self.start, self.end))

    def speed_limit(self, start: float, end: float) -> float:
        lanelets = self.course.between(start, end) or [self.lanelet]
        return max(each.speed_limit for each in lanelets)

    def joins_at(self, other: "_Way", metres: float) -> float | None:
        """Return where this way has the point that is so far along another, if it does."""
        first = self.start - JUNCTION_SIZE
        line = line_string(self.course.line(first, self.end + JUNCTION_SIZE))
        place = other.course.at(metres)
        at = first + line.project(point := shapely.Point(place.real, place.imag))
        is_aligned = (self.course.heading(at) / other.course.heading(metres)).real > 0.7
        return at if is_aligned and line.distance(point) < SAME_LANE else None


def links_of(survey: Survey, place: Place) -> tuple[Link, list[Link]]:
    """Return the ego's link, and those of the others with the highest priority first."""
    middle = (place.stop + place.exit) / 2
    lanelets = place.course.between(middle, place.exit) or place.course.lanelets[-1:]
    ego = _Way(place.course, place.stop, place.exit, lanelets[0])
    crosswalks = [e for e in dict.fromkeys(c.other for c in place.conflicts) if _is_walked(e)]
    ways = [each for each in _traffic(survey, place, ego) if not _is_head_on(each, ego)]
    for way in ways:
        _include(way, crosswalks)
    _share_ends(ways, ego)

    def rank(way: _Way) -> tuple[bool, float]:
        yielded = {each.other for each in survey.conflicts.yielded(way.lanelet)}
        gives_way = any(each.lanelet in yielded for each in ways)
        return gives_way, round(abs(way.course.bend(way.start, way.end)), 1)

    ways.sort(key=rank)
    own, *others = _links(ego, ways)
    roads = shapely.union_all([line_string(s.line) for link in (own, *others) for s in link])
    return own, others + [_walk(each, ego, roads) for each in crosswalks]


def _is_walked(lanelet: Lanelet) -> bool:
    return lanelet.user == "pedestrian"


def _traffic(survey: Survey, place: Place, ego: _Way) -> Iterator[_Way]:
    """Yield those that the ego gives way to, and those that turn off from them in time."""
    own = place.course.between(place.stop - EGO_ROOM, place.exit)
    streams = survey.streams(place, LONGEST_FEED, SHORTEST_ARM)
    taken = {each for s in streams for each in s.course.between(s.start, s.end)}
    for lanelet, course, start, end in (e for e in streams if not _is_walked(e.lanelet)):
        inner = course.between(start, end)
        start, end = max(0, start - MARGIN), min(course.length, end + MARGIN)
        if lanelet.turn:
            start, end = course.starts[(inner or [lanelet])[0]], course.end_of(lanelet)
        near = [e for e in course.lanelets if -JUNCTION_SIZE < course.starts[e] - start <= MARGIN]
        forks = [each for each in near if survey.graph.alternatives(each)][-1:]
        yield _Way(course, min([start, *map(course.starts.__getitem__, forks)]), end, lanelet)
        for other in (e for fork in forks for e in survey.graph.alternatives(fork)):
            turning = survey.graph.course(other, LONGEST_FEED, SHORTEST_ARM, own)
            first = turning.starts[other]
            way = _Way(turning, first, first + min(other.length, 2 * JUNCTION_SIZE), other)
            if other not in taken and way.line().distance(ego.line()) > SIDE_BY_SIDE:
                taken.add(other)
                yield way


def _is_head_on(way: _Way, ego: _Way) -> bool:
    """Where both directions share one lane, such traffic would drive through the ego."""
    waiting = ego.course.line(ego.start - EGO_ROOM, ego.start - MARGIN)
    leaving = ego.course.line(ego.end + MARGIN, ego.end + EGO_ROOM)
    onward = way.course.line(way.start, way.end + EGO_ROOM)
    coming = way.course.line(way.start - SHORTEST_FEED, way.start)
    pairs = (waiting, onward), (leaving, coming)
    return any(line_string(a).distance(line_string(b)) < SAME_LANE for a, b in pairs)


def _include(way: _Way, crosswalks: list[Lanelet]) -> None:
    """Drivers stop for people only inside the junction, so it must hold their crosswalks."""
    first = way.start - JUNCTION_SIZE
    line = line_string(way.course.line(first, way.end + JUNCTION_SIZE))
    for each in crosswalks:
        for corner in shapely.points(shapely.get_coordinates(line.intersection(each.outline))):
            at = first + line.project(corner)
            way.start, way.end = min(way.start, at - MARGIN), max(way.end, at)


def _share_ends(ways: list[_Way], ego: _Way) -> None:
    """Make those that share a lane enter the junction at one point, and leave it at one."""
    for way, other in permutations([ego, *ways], 2):
        if (at := way.joins_at(other, other.end)) is not None:
            way.end = max(way.end, at)
        if ego not in (way, other) and (at := way.joins_at(other, other.start)) is not None:
            way.start = min(way.start, at)


def _links(ego: _Way, ways: list[_Way]) -> Iterator[Link]:
    feeds: list[Strip] = []
    exits: list[Strip] = []
    for way in (ego, *ways):
        course, width = way.course, way.lanelet.width
        allow = "bicycle" if way.lanelet.user == "bicycle" else ""
        speed = way.speed_limit(way.start - SHORTEST_FEED, way.start)
        if way is ego:
            before = Strip(APPROACH, course.line(way.start - SHORTEST_ARM, way.start), width, speed)
        else:
            length = np.clip(SECONDS_IN_SIGHT * speed, SHORTEST_FEED, LONGEST_FEED)
            line = course.line(way.start - length, way.start)
            before = _shared(Strip(f"from_{len(feeds)}", line, width, speed, allow), feeds, -1)
        # A lanelet that joins another without a link to it has no road of its own to go on.
        joined = (e for e in ways if abs(e.course.at(e.end) - course.at(way.end)) < SAME_LANE)
        on = way if course.length > way.end + MARGIN else next(joined, way)
        line = on.course.line(on.end, on.end + SHORTEST_ARM)
        name = f"to_{len(exits)}" if exits else EXIT
        after = _shared(Strip(name, line, width, on.speed_limit(on.end, on.end + 1)), exits, 0)
        line = course.line(way.start, way.end)
        line[[0, -1]] = before.line[-1], after.line[0]
        speed = way.speed_limit(way.start, way.end)
        if way is not ego:  # The ego's speed is the vehicle's own setting.
            radius = lengths_along(line)[-1] / max(abs(course.bend(way.start, way.end)), 1e-3)
            speed = min(speed, np.sqrt(SIDEWAYS_ACCELERATION * radius))
        yield Link(before, Strip("", line, width, speed, allow), after)


def _shared(strip: Strip, known: list[Strip], end: int) -> Strip:
    """Return a known strip that meets the junction where this one does, or else add this one."""
    for each in known:
        is_aligned = (np.diff(each.line)[end] / np.diff(strip.line)[end]).real > 0
        if is_aligned and abs(each.line[end] - strip.line[end]) < SAME_LANE:
            return each
    known.append(strip)
    return strip


def _walk(crosswalk: Lanelet, ego: _Way, roads: shapely.Geometry) -> Link:
    """Maps seldom have pavements, so people come along a made-up one that keeps off the roads."""
    ends, centre = crosswalk.centre[[0, -1]], ego.course.at((ego.start + ego.end) / 2)
    pavements = []
    for end, outward in zip(ends, np.exp(1j * np.angle(ends - ends[::-1])), strict=True):
        kerb = end + outward * PAVEMENT / 2
        lines = [
            kerb + outward * turn * np.array([PAVEMENT / 2, WALK + 2]) for turn in (1j, -1j, 1)
        ]
        lines.sort(key=lambda line: -abs(line[-1] - centre))
        clear = [line for line in lines if line_string(line).distance(roads) > SIDE_BY_SIDE]
        pavements.append((clear or lines)[0])
    name, speed = f"walk_{crosswalk.id}", crosswalk.speed_limit
    return Link(
        Strip(f"{name}_in", pavements[0][::-1], PAVEMENT, 2 * speed, "pedestrian"),
        Strip("", ends, crosswalk.width, 2 * speed, "pedestrian"),
        Strip(f"{name}_out", pavements[1], PAVEMENT, 2 * speed, "pedestrian"),
    )
