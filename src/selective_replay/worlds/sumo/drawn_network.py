"""Writing a SUMO network of one junction whose every lane has a given shape.

netconvert would work out the shapes and the conflicts anew, from the order of the arms. SUMO looks
for collisions only between lanes that the network calls foes, so those must come from the shapes.
"""

from collections.abc import Iterable, Sequence
from itertools import compress, pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, indent

import numpy as np
import shapely

from selective_replay.maps.lanelets import line_string
from selective_replay.scene.route import lengths_along
from selective_replay.worlds.sumo.netconvert import add

JUNCTION = "centre"
SIDE_BY_SIDE = 2.2
"""Vehicles on lines that are further apart than this can pass each other."""
VISIBILITY = 30
"""Metres from which drivers who give way can see the junction. At SUMO's 4.5, all nearly stop."""
SHARPEST_STRAIGHT = np.radians(35)


class Strip(NamedTuple):
    """A single lane. One that is outside the junction is an edge of this name."""

    name: str
    line: np.ndarray
    width: float
    speed: float
    allow: str = ""
    """The one class that may use it. By default, all vehicles may."""


class Link(NamedTuple):
    """A way through the junction, for vehicles or over a crosswalk."""

    before: Strip
    inside: Strip
    after: Strip

    @property
    def is_crosswalk(self) -> bool:
        return self.inside.allow == "pedestrian"


def write_network(own: Link, others: Sequence[Link], file: Path) -> None:
    """`own` gives way to all. Each of `others` gives way to crosswalks and to earlier ones."""
    ranked = [*sorted(others, key=lambda link: not link.is_crosswalk), own]
    # SUMO numbers the links by the lane that they come from, and wants crosswalks last.
    links = sorted(ranked, key=lambda link: (link.is_crosswalk, link.before.name))
    rank = {id(link): number for number, link in enumerate(ranked)}
    foes = [[a is not b and _meet(a, b, own) for b in links] for a in links]
    responses = [
        [
            is_foe and rank[id(other)] < rank[id(link)]
            for other, is_foe in zip(links, row, strict=True)
        ]
        for link, row in zip(links, foes, strict=True)
    ]
    network = _Network(links)
    for link, met, response in zip(links, foes, responses, strict=True):
        if link.is_crosswalk:
            network.crosswalk(link, {each.before.name for each in compress(links, met)})
        else:
            network.road(link, any(response))
    network.write(file, foes, responses)


def _meet(one: Link, other: Link, own: Link) -> bool:
    if one.before is other.before or (one.is_crosswalk and other.is_crosswalk):
        return False
    apart = line_string(one.inside.line).distance(line_string(other.inside.line))
    return one is own or other is own or apart < SIDE_BY_SIDE


class _Network:
    def __init__(self, links: Sequence[Link]) -> None:
        self._links = links
        self._inner, self._outer, self._ends, self._connections = (Element("") for _ in range(4))
        self._incoming: dict[str, None] = {}
        self._through: list[str] = []

    def road(self, link: Link, gives_way: bool) -> None:
        via = self._edge(self._inner, f":{JUNCTION}_{len(self._through)}", link.inside, "internal")
        self._arms(link)
        self._incoming[f"{link.before.name}_0"] = None
        self._through.append(f"{via}_0")
        first, last = np.diff(link.before.line)[-1], np.diff(link.after.line)[0]
        bend = np.angle(last / first)
        way = {"dir": "s" if abs(bend) < SHARPEST_STRAIGHT else "l" if bend > 0 else "r"}
        entry = {"via": f"{via}_0", "state": "m" if gives_way else "M", "visibility": VISIBILITY}
        self._connect(link.before.name, link.after.name, **way, **entry)
        self._connect(via, link.after.name, **way)

    def crosswalk(self, link: Link, crossed: set[str]) -> None:
        number, inside = len(self._through), link.inside
        crossing = self._edge(self._inner, f":{JUNCTION}_c{number}", inside, "crossing")
        self._inner[-1].set("crossingEdges", " ".join(sorted(crossed)))
        kerbs = []
        for side, ends in enumerate(
            ([link.before.line[-1], inside.line[0]], [inside.line[-1], link.after.line[0]])
        ):
            kerb = inside._replace(line=np.array(ends))
            name = f":{JUNCTION}_w{2 * number + side}"
            kerbs.append(self._edge(self._inner, name, kerb, "walkingarea"))
        self._arms(link)
        self._incoming |= dict.fromkeys((f"{link.before.name}_0", f"{kerbs[0]}_0"))
        self._through.append(f"{crossing}_0")
        walk = link.before.name, kerbs[0], crossing, kerbs[1], link.after.name
        for start, end in pairwise(walk):
            self._connect(start, end)

    def write(self, file: Path, foes: list[list[bool]], responses: list[list[bool]]) -> None:
        root = Element("net", version="1.20")
        points = np.concatenate([strip.line for link in self._links for strip in link])
        box = ",".join(f"{each:.2f}" for each in line_string(points).bounds)
        frame = {"netOffset": "0,0", "convBoundary": box, "origBoundary": box, "projParameter": "!"}
        add(root, "location", {**frame})
        root.extend([*self._inner, *self._outer])
        strips = (link.inside for link in self._links if not link.is_crosswalk)
        areas = [line_string(e.line).buffer(e.width / 2, cap_style="flat") for e in strips]
        area = shapely.union_all(areas).simplify(0.05)
        outline = np.array((area if area.geom_type == "Polygon" else area.convex_hull).exterior.xy)
        centre = {"id": JUNCTION, "type": "priority", "x": area.centroid.x, "y": area.centroid.y}
        lanes = {"incLanes": " ".join(self._incoming), "intLanes": " ".join(self._through)}
        junction = add(root, "junction", centre | lanes | {"shape": _shape((1, 1j) @ outline)})
        for index, rows in enumerate(zip(responses, foes, strict=True)):
            response, foe = ("".join(str(int(bit)) for bit in row[::-1]) for row in rows)
            add(junction, "request", {"index": index, "response": response, "foes": foe, "cont": 0})
        root.extend([*self._ends, *self._connections])
        indent(root)
        ElementTree(root).write(file, "utf-8")

    def _arms(self, link: Link) -> None:
        for strip, is_inward in ((link.before, True), (link.after, False)):
            if any(edge.get("id") == strip.name for edge in self._outer):
                continue
            end, place = f"end_of_{strip.name}", strip.line[0 if is_inward else -1]
            self._edge(self._outer, strip.name, strip)
            ends = (end, JUNCTION) if is_inward else (JUNCTION, end)
            self._outer[-1].attrib |= dict(zip(("from", "to"), ends, strict=True))
            node = {"id": end, "type": "dead_end", "x": place.real, "y": place.imag, "intLanes": ""}
            lanes = {"incLanes": "" if is_inward else f"{strip.name}_0", "shape": _shape([place])}
            add(self._ends, "junction", node | lanes)

    def _edge(self, parent: Element, name: str, strip: Strip, function: str = "") -> str:
        edge = add(parent, "edge", {"id": name} | ({"function": function} if function else {}))
        users = {"allow": strip.allow} if strip.allow else {"disallow": "pedestrian"}
        sizes = {
            "speed": strip.speed,
            "length": lengths_along(strip.line)[-1],
            "width": strip.width,
        }
        lane = {"id": f"{name}_0", "index": 0, **users, "shape": _shape(strip.line)}
        add(edge, "lane", lane | {key: f"{value:.3f}" for key, value in sizes.items()})
        return name

    def _connect(self, start: str, end: str, **further: object) -> None:
        usual = {"from": start, "to": end, "fromLane": 0, "toLane": 0, "dir": "s", "state": "M"}
        add(self._connections, "connection", usual | further)


def _shape(line: Iterable[complex]) -> str:
    return " ".join(f"{point.real:.3f},{point.imag:.3f}" for point in line)
