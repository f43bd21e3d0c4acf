"""Which lanelet leads to which, and ways along several of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import shapely

from selective_replay.maps.lanelets import Lanelet, line_string
from selective_replay.scene.route import lengths_along

SHARPEST_CHAIN = np.radians(135)
"""A chain of lanelets ends once it has turned this far, so that it cannot come back to itself."""


class Course:
    """Lanelets that follow one another. Metres along it count from the first one's start."""

    def __init__(self, lanelets: Sequence[Lanelet]) -> None:
        self.lanelets = list(lanelets)
        starts = np.cumsum([0, *(each.length for each in lanelets)]).tolist()
        self.starts: dict[Lanelet, float] = dict(zip(lanelets, starts, strict=False))
        self.length: float = starts[-1]
        line = np.concatenate([lanelets[0].centre[:1], *(each.centre[1:] for each in lanelets)])
        line = line[np.append(True, np.diff(line) != 0)]
        self._line = line if len(line) > 1 else np.append(line, line + 0.001)
        self._along = lengths_along(self._line)

    @cached_property
    def axis(self) -> shapely.LineString:
        return line_string(self._line)

    def end_of(self, lanelet: Lanelet) -> float:
        return self.starts[lanelet] + lanelet.length

    def between(self, start: float, end: float) -> list[Lanelet]:
        return [e for e in self.lanelets if self.starts[e] < end and self.end_of(e) > start]

    def at(self, metres: float) -> complex:
        """Beyond its ends it goes straight on."""
        inside = min(max(metres, 0), self.length)
        point = complex(np.interp(inside, self._along, self._line))
        return point + (metres - inside) * self.heading(inside)

    def heading(self, metres: float) -> complex:
        leg = np.clip(np.searchsorted(self._along, metres), 1, len(self._line) - 1)
        return complex((step := self._line[leg] - self._line[leg - 1]) / abs(step))

    def line(self, start: float, end: float) -> np.ndarray:
        inner = self._line[(self._along > start + 0.05) & (self._along < end - 0.05)]
        return np.concatenate(([self.at(start)], inner, [self.at(end)]))

    def bend(self, start: float, end: float) -> float:
        """Return the angle by which it turns to the left between two points."""
        return float(np.angle(self.heading(end) / self.heading(start)))

    def crossings(self, line: np.ndarray) -> list[float]:
        """Return where a line crosses it. One that is drawn along its very end counts."""
        met = line_string(self.line(-1, self.length + 1))
        points = shapely.points(shapely.get_coordinates(met.intersection(line_string(line))))
        return (shapely.line_locate_point(met, points) - 1).tolist()


class LaneletGraph:
    """The lanelets that anyone travels on. A two-way lanelet is in it once for each direction."""

    def __init__(self, lanelets: Iterable[Lanelet]) -> None:
        self.lanelets = [way for each in lanelets if each.user for way in each.directions()]
        self._by_entry, self._by_exit = defaultdict(list), defaultdict(list)
        for each in self.lanelets:
            self._by_entry[each.entry].append(each)
            self._by_exit[each.exit].append(each)

    def following(self, lanelet: Lanelet) -> list[Lanelet]:
        return _open_to(lanelet, self._by_entry.get(lanelet.exit, ()))

    def previous(self, lanelet: Lanelet) -> list[Lanelet]:
        return _open_to(lanelet, self._by_exit.get(lanelet.entry, ()))

    def alternatives(self, lanelet: Lanelet) -> list[Lanelet]:
        """Return the other lanelets that begin where this one does."""
        return _open_to(lanelet, self._by_entry[lanelet.entry])

    def lead_in(self, lanelet: Lanelet, metres: float) -> list[Lanelet]:
        """Return it and those that all its traffic has passed in the metres before its start."""
        found = [lanelet]
        while metres > 0 and len(before := self.previous(found[-1])) == 1:
            if before[0] in found:
                break
            found += before
            metres -= before[0].length
        return found

    def course(
        self, lanelet: Lanelet, before: float, after: float, avoid: Collection[Lanelet] = ()
    ) -> Course:
        """Return the straightest way through a lanelet, with so many metres on either side."""
        taken = {lanelet.id, *(each.id for each in avoid)}
        onward = list(self._chain(lanelet, after, taken, forward=True))
        back = list(self._chain(lanelet, before, taken, forward=False))
        return Course([*back[::-1], lanelet, *onward])

    def _chain(
        self, lanelet: Lanelet, metres: float, taken: set[int], forward: bool
    ) -> Iterator[Lanelet]:
        turned = 0.0
        while metres > 0 and abs(turned) < SHARPEST_CHAIN:
            beside = self.following(lanelet) if forward else self.previous(lanelet)
            if not (free := [each for each in beside if each.id not in taken]):
                return
            yield (lanelet := min(free, key=lambda each: abs(each.bend)))
            taken.add(lanelet.id)
            metres, turned = metres - lanelet.length, turned + lanelet.bend


def _open_to(lanelet: Lanelet, others: Iterable[Lanelet]) -> list[Lanelet]:
    """Buses and bicycles may use the road, but a car may not use their lanes."""
    users = {lanelet.user} if lanelet.user == "pedestrian" else {lanelet.user, "car"}
    return [each for each in others if each.id != lanelet.id and each.user in users]
