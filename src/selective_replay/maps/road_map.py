"""The places of a map at which a vehicle must give way, with no signal to tell it when to go."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selective_replay.maps.graph import LaneletGraph
from selective_replay.maps.osm import map_files, read_lanelets
from selective_replay.maps.places import Place, Survey
from selective_replay.maps.projection import square_of
from selective_replay.scene.lanes import Lane
from selective_replay.scene.route import lengths_along

CELL = 25.0
"""Metres. A position is on the map if a lanelet passes through its cell, or one beside it."""
REACH = 60.0
"""A place is near if some point between its stop line and its exit is within so many metres."""
LEAD_IN, LEAD_OUT = 80.0, 40.0
UPSTREAM, DOWNSTREAM = 100.0, 20.0
"""Metres of another lane before and after its overlap with the vehicle's."""


class YieldLine(NamedTuple):
    lanelet: int
    way: np.ndarray
    """The lane's centre line, from well before the stop line to well after the junction."""
    stop: float
    """Metres along `way`."""
    exit: float
    turn: str
    is_drawn: bool
    """If the map has no stop line, it is taken to be where the junction begins."""
    must_stop: bool = False
    """Whether it has a stop sign."""
    lanes: tuple[Lane, ...] = ()
    """The lanes and crosswalks that it gives way to."""
    speed_limit: float = np.inf
    """The vehicle's own, across the junction."""

    def at(self, metres: float) -> complex:
        return complex(np.interp(metres, lengths_along(self.way), self.way))

    def describe(self) -> dict[str, Any]:
        place = self.at(self.stop)
        crosswalks = sum(lane.is_crosswalk for lane in self.lanes)
        return {
            "lanelet": self.lanelet,
            "x": round(place.real, 2),
            "y": round(place.imag, 2),
            "heading": round(float(np.angle(place - self.at(self.stop - 1))), 3),
            "length": round(self.exit - self.stop, 1),
            "turn": self.turn,
            "stop_line": self.is_drawn,
            "stop_sign": self.must_stop,
            "lanes": len(self.lanes) - crosswalks,
            "crosswalks": crosswalks,
        }


def read_map(name: str | Path) -> "RoadMap":
    """`name` is a Lanelet2 file, Autoware's folder of one, or a folder of a map's parts."""
    path = Path(name).expanduser().absolute()
    return _cached(path, tuple(e.stat().st_mtime_ns for e in map_files(path) if e.exists()))


class RoadMap:
    """`yield_lines`, `holds` and `lines_near` are in Autoware's `map` frame.

    So are the lanelets and the survey, unless the map crosses the edge of an MGRS square. That
    frame jumps by 100 km there, and they do not.
    """

    def __init__(self, path: Path) -> None:
        self.path = files[0] if len(files := map_files(path)) == 1 else path
        self.lanelets, self._is_mgrs = read_lanelets(path)
        self.survey = Survey(LaneletGraph(self.lanelets.values()))
        self.yield_lines = [self._yield_line(place) for place in self.survey.places]
        points = (point for each in self.lanelets.values() for point in each.centre.tolist())
        self._cells = {_cell(point - self._origin(point)) for point in points}
        self._near: dict[tuple[int, int], list[YieldLine]] = defaultdict(list)
        for line in self.yield_lines:
            across = np.linspace(line.stop, line.exit, 2 + int((line.exit - line.stop) / 5))
            for cell in {cell for at in across for cell in _around(line.at(at), REACH)}:
                self._near[cell].append(line)

    def holds(self, place: complex) -> bool:
        return not self._cells.isdisjoint(_around(place, CELL))

    def lines_near(self, place: complex) -> list[YieldLine]:
        """Return all within `REACH`, and perhaps some that are a little further."""
        return self._near.get(_cell(place), [])

    def why_no_place(self) -> str:
        left_out = self.survey.left_out
        if not any(each.user == "car" for each in self.lanelets.values()):
            return "None of its lanelets is a road for cars."
        if not left_out:
            return (
                "No road in it crosses or joins another lane or a crosswalk, and none has a stop "
                "sign or a rule to yield."
            )
        reasons = {
            "signal": "controlled by a traffic light",
            "priority": "given priority by the map",
            "no conflict": "crossed or joined by no other lane",
        }
        counts = (f"{left_out[key]} {words}" for key, words in reasons.items() if left_out[key])
        return f"Its ways through junctions need not give way: {', '.join(counts)}."

    def _origin(self, place: complex) -> complex:
        return square_of(place) if self._is_mgrs else 0

    def _yield_line(self, place: Place) -> YieldLine:
        origin = self._origin(place.course.at(place.stop))
        way = place.course.line(place.stop - LEAD_IN, place.exit + LEAD_OUT) - origin
        lanes = tuple(lane._replace(line=lane.line - origin) for lane in self.lanes_of(place))
        span = LEAD_IN, LEAD_IN + place.exit - place.stop
        across = place.course.between(place.stop, place.exit)
        limit = min((each.speed_limit for each in across), default=np.inf)
        return YieldLine(
            place.lanelet, way, *span, place.turn, place.is_drawn, place.must_stop, lanes, limit
        )

    def lanes_of(self, place: Place) -> Iterator[Lane]:
        """Yield one for each way that others take, however many lanelets that is cut into."""
        for stream in self.survey.streams(place, UPSTREAM, DOWNSTREAM):
            course, lanelet = stream.course, stream.lanelet
            start, end = stream.start - UPSTREAM, stream.end + DOWNSTREAM
            line = course.line(max(start, 0), min(end, course.length))
            limit = max(each.speed_limit for each in course.between(start, stream.end))
            yield Lane(line, lanelet.width, limit, lanelet.user == "pedestrian")


@lru_cache(maxsize=1)
def _cached(path: Path, _modified: tuple[int, ...]) -> RoadMap:
    return RoadMap(path)


def _cell(place: complex) -> tuple[int, int]:
    return int(place.real // CELL), int(place.imag // CELL)


def _around(place: complex, metres: float) -> Iterator[tuple[int, int]]:
    (left, bottom), (right, top) = (_cell(place + side * metres * (1 + 1j)) for side in (-1, 1))
    return product(range(left, right + 1), range(bottom, top + 1))
