"""The places of a map at which a vehicle must give way, with no signal to tell it when to go."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selective_replay.maps.lanelets import Lanelet, Rule, read_lanelets
from selective_replay.scene.lanes import Lane
from selective_replay.scene.scene import lengths_along, nearest_on

USUAL_NAME = "lanelet2_map.osm"
CELL = 25.0
"""Metres. A position is on the map if a lanelet passes through its cell, or one beside it."""
LEAD = 40.0
LONGEST_SETBACK = 15.0
"""How far before its junction a stop line may be."""
HALF_LANE = 1.5
GIVING_WAY = "right_of_way", "all_way_stop"
WITH_STOP_LINES = *GIVING_WAY, "traffic_sign", "road_marking"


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

    def at(self, metres: float) -> complex:
        return complex(np.interp(metres, lengths_along(self.way), self.way))

    def describe(self) -> dict[str, Any]:
        place = self.at(self.stop)
        return {
            "lanelet": self.lanelet,
            "x": round(place.real, 2),
            "y": round(place.imag, 2),
            "heading": round(float(np.angle(nearest_on(self.way, place)[2])), 3),
            "length": round(self.exit - self.stop, 1),
            "turn": self.turn,
            "stop_line": self.is_drawn,
        }


def read_map(name: str | Path) -> "RoadMap":
    """`name` is a Lanelet2 file, or Autoware's folder of one."""
    path = Path(name).expanduser().absolute()
    path = path / USUAL_NAME if path.is_dir() else path
    return _cached(path, path.stat().st_mtime_ns if path.exists() else 0)


class RoadMap:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lanelets, rules = read_lanelets(path)
        self._by_entry, self._by_exit = defaultdict(list), defaultdict(list)
        for each in self.lanelets.values():
            self._by_entry[each.entry].append(each)
            self._by_exit[each.exit].append(each)
        binding: dict[int, list[Rule]] = defaultdict(list)
        for rule in rules:
            for number in rule.lanelets["yield"] if rule.subtype in GIVING_WAY else ():
                binding[number].append(rule)
        self.yield_lines = [
            line for n in sorted(binding) for line in self._lines(self.lanelets[n], binding[n])
        ]
        self._cells = {_cell(p) for each in self.lanelets.values() for p in each.centre.tolist()}
        self._near: dict[tuple[int, int], list[YieldLine]] = defaultdict(list)
        for line in self.yield_lines:
            for cell in _around(line.at(line.stop), 2):
                self._near[cell].append(line)

    def holds(self, place: complex) -> bool:
        return not self._cells.isdisjoint(_around(place))

    def lines_near(self, place: complex) -> list[YieldLine]:
        return self._near.get(_cell(place), [])

    def _lines(self, lanelet: Lanelet, rules: list[Rule]) -> Iterator[YieldLine]:
        """Autoware's maps mark the lanelet in the junction, and others the one that leads to it."""
        if "turn_direction" in lanelet.tags or self._meets_priority(lanelet, rules):
            ways = [(self._by_exit[lanelet.entry], lanelet)]
        else:
            ways = [([lanelet], each) for each in self._by_entry[lanelet.exit]]
        for before, across in ways or [([], lanelet)]:
            lead = before[0].centre[-int(LEAD) : -1] if len(before) == 1 else ()
            way = _prolonged(np.append(lead, across.centre))
            entry, end = (nearest_on(way, across.centre[at])[0] for at in (0, -1))
            span = entry - LONGEST_SETBACK, (entry + end) / 2
            if any(_is_signalled(each, each is across, way, span) for each in (across, *before)):
                continue
            own = [rule for each in (across, *before) for rule in each.rules] + rules
            drawn = _stops([rule for rule in own if rule.subtype in WITH_STOP_LINES], way, span)
            turn = across.tags.get("turn_direction", "")
            yield YieldLine(lanelet.id, way, max(drawn, default=entry), end, turn, bool(drawn))

    def _meets_priority(self, lanelet: Lanelet, rules: list[Rule]) -> bool:
        others = (self.lanelets[n] for rule in rules for n in rule.lanelets["right_of_way"])
        return any(
            np.abs(lanelet.centre[-100:, None] - other.centre).min() < HALF_LANE for other in others
        )


@lru_cache(maxsize=1)
def _cached(path: Path, _modified: int) -> RoadMap:
    return RoadMap(path)


def _is_signalled(lanelet: Lanelet, is_across: bool, way: np.ndarray, span: Any) -> bool:
    """The signal of a lanelet that leads here may be that of the junction before."""
    lights = [rule for rule in lanelet.rules if rule.subtype == "traffic_light"]
    if is_across or "turn_direction" in lanelet.tags:
        return is_across and bool(lights)
    return any(not each.stop_lines or _stops([each], way, span) for each in lights)


def _stops(rules: list[Rule], way: np.ndarray, span: tuple[float, float]) -> list[float]:
    """Return how far along the way each stop line crosses it, within a span."""
    found, along, legs = [], lengths_along(way), np.diff(way)[:, None]
    for line in (line for rule in rules for line in rule.stop_lines):
        # In each leg's own axes, in which it runs from 0 to 1.
        points = (line - way[:-1, None]) / legs
        first, second = points[:, :-1], points[:, 1:]
        with np.errstate(all="ignore"):
            at = (first + (second - first) * first.imag / (first.imag - second.imag)).real
        leg, part = np.nonzero((first.imag * second.imag <= 0) & (np.abs(at - 0.5) < 0.501))
        found += (along[leg] + at[leg, part] * np.abs(legs[leg, 0])).tolist()
    return [each for each in found if span[0] <= each <= span[1]]


def _prolonged(line: np.ndarray) -> np.ndarray:
    line = line[np.append(True, np.diff(line) != 0)]
    first, last = np.exp(1j * np.angle(np.diff(line)[[0, -1]])) if len(line) > 1 else (1, 1)
    return np.concatenate(([line[0] - LEAD * first], line, [line[-1] + LEAD * last]))


def _cell(place: complex) -> tuple[int, int]:
    return int(place.real // CELL), int(place.imag // CELL)


def _around(place: complex, cells: int = 1) -> Iterator[tuple[int, int]]:
    x, y = _cell(place)
    return product(range(x - cells, x + cells + 1), range(y - cells, y + cells + 1))
