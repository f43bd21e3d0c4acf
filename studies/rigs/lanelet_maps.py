"""Writing a Lanelet2 map from centre lines, as Autoware's map builder lays one out."""

from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, indent

import numpy as np

from selective_replay.worlds.sumo.netconvert import add

HALF_WIDTH = 1.6


class MapWriter:
    """Lanes must begin and end along the axes. `turn` and `shift` then place the whole map."""

    def __init__(self, turn: complex = 1, shift: complex = 0) -> None:
        self._turn, self._shift = turn, shift
        self._root, self._numbers = Element("osm"), count(1)
        self._points: dict[complex, int] = {}
        self._lanelets: dict[int, Element] = {}

    def lanelet(self, centre: np.ndarray, subtype: str = "road", **tags: str) -> int:
        angles = np.angle(np.gradient(centre := np.asarray(centre, complex)))
        angles[[0, -1]] = np.round(angles[[0, -1]] / (np.pi / 2)) * np.pi / 2
        side = 1j * HALF_WIDTH * np.exp(1j * angles)
        bounds = [
            ("way", "left", self.way(centre + side)),
            ("way", "right", self.way(centre - side)),
        ]
        number, element = self._relation(bounds, type="lanelet", subtype=subtype, **tags)
        self._lanelets[number] = element
        return number

    def rule(
        self,
        subtype: str,
        on: list[int],
        stop_line: object = None,
        sign: str = "",
        **roles: list[int],
    ) -> None:
        """A role may end in `_`, since `yield` is a keyword."""
        members = [("relation", role.rstrip("_"), n) for role, own in roles.items() for n in own]
        if stop_line is not None:
            members.append(("way", "ref_line", self.way(stop_line)))
        if sign:
            members.append(("way", "refers", self.way(stop_line, subtype=sign)))
        number, _ = self._relation(members, type="regulatory_element", subtype=subtype)
        for lanelet in on:
            member = {"type": "relation", "role": "regulatory_element", "ref": number}
            add(self._lanelets[lanelet], "member", member)

    def way(self, line: np.ndarray, **tags: str) -> int:
        points = [self._point(complex(each)) for each in np.round(line, 2)]
        way = add(self._root, "way", {"id": (number := next(self._numbers))})
        for point in points:
            add(way, "nd", {"ref": point})
        _tag(way, **tags)
        return number

    def write(self, path: Path) -> Path:
        indent(self._root)
        ElementTree(self._root).write(path, "UTF-8", xml_declaration=True)
        return path

    def _point(self, place: complex) -> int:
        if place not in self._points:
            self._points[place] = number = next(self._numbers)
            placed = place * self._turn + self._shift
            node = add(self._root, "node", {"id": number, "lat": "", "lon": ""})
            _tag(node, local_x=f"{placed.real:.4f}", local_y=f"{placed.imag:.4f}", ele="0")
        return self._points[place]

    def _relation(self, members: list[tuple[str, str, int]], **tags: str) -> tuple[int, Element]:
        relation = add(self._root, "relation", {"id": (number := next(self._numbers))})
        for member in members:
            add(relation, "member", dict(zip(("type", "role", "ref"), member, strict=True)))
        _tag(relation, **tags)
        return number, relation


def _tag(element: Element, **tags: str) -> None:
    for key, value in tags.items():
        add(element, "tag", {"k": key, "v": value})
