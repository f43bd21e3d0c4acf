"""The networks of the families, and who goes where on them."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree

import numpy as np

from selective_replay.worlds.sumo.corners import FOOTWAY, HALF_ROAD
from selective_replay.worlds.sumo.cutting import SECONDS_IN_SIGHT
from selective_replay.worlds.sumo.families import Road
from selective_replay.worlds.sumo.netconvert import add, netconvert
from selective_replay.worlds.sumo.traffic import Flow

MINOR_ARM = 60.0
POINT_SPACING = 2.0
ARMS = {"south": -1j, "east": 1, "north": 1j, "west": -1}
"""In the order in which a roundabout's traffic passes them."""
EXITS = {"left": "to_west", "forward": "to_north", "right": "to_east"}
MAIN_ROAD = ("west", "east"), ("east", "west")
PAVEMENT, CYCLE_LANE = 2.0, 1.5
WALK = 12.0
"""Metres of pavement that a pedestrian walks before a crossing, and after it."""


class Layout(NamedTuple):
    route: tuple[str, ...]
    """The ego's edges."""
    flows: list[Flow]
    warm_up: float


class _Network:
    """Points are x + iy. Where traffic keeps left, they are mirrored as they are written."""

    def __init__(self, road: Road) -> None:
        self._road = road
        self.nodes, self.edges, self.links = map(Element, ("nodes", "edges", "connections"))

    def node(self, name: str, place: complex, **further: object) -> None:
        x, y = self._points([place]).split(",")
        add(self.nodes, "node", {"id": name, "x": x, "y": y, "type": "priority", **further})

    def edge(self, name: str, ends: tuple[str, str], line: np.ndarray, **further: object) -> None:
        given = {"id": name, "from": ends[0], "to": ends[1], "shape": self._points(line)}
        add(self.edges, "edge", {"speed": self._road.traffic.speed_limit, **given, **further})

    def arm(self, name: str, junction: str, line: np.ndarray, **further: object) -> None:
        """Add a road in both directions, whose line leads away from the junction."""
        self.node(name, line[-1])
        self.edge(f"to_{name}", (junction, name), line, **further)
        self.edge(f"from_{name}", (name, junction), line[::-1], **further)

    def write(self, network: Path) -> None:
        options = [f"--output-file={network.name}", "--no-turnarounds"]
        for kind, root in (("node", self.nodes), ("edge", self.edges), ("connection", self.links)):
            ElementTree(root).write(network.with_name(f"{kind}s.xml"))
            options.append(f"--{kind}-files={kind}s.xml")
        netconvert(network.parent, *options, *["--lefthand"] * self._road.left_hand)

    def _points(self, line: Iterable[complex]) -> str:
        side = -1 if self._road.left_hand else 1
        return " ".join(f"{side * point.real:.3f},{point.imag:.3f}" for point in line)


def build_road(road: Road, network: Path) -> Layout:
    shapes = {"bend": _bend, "roundabout": _roundabout, "turning": _turning, "occluded": _occluded}
    layout = shapes.get(road.shape, _crosswalk)(road, net := _Network(road))
    net.write(network)
    return _with_far_arm(road, layout) if road.side_street else layout


def _with_far_arm(road: Road, layout: Layout) -> Layout:
    """Add oncoming traffic, which gives way too, and the time that slow traffic takes to come."""
    if road.shape in ("turning", "crosswalk"):
        ends = "to_west", "to_south", "to_east"
        oncoming = [Flow(("from_north", end), road.traffic.rate / 4) for end in ends]
        layout = layout._replace(flows=layout.flows + oncoming)
    return layout._replace(warm_up=max(layout.warm_up, 1.5 * MINOR_ARM / road.traffic.speed_limit))


def _straight(arm: str, length: float, start: float = 0.0) -> np.ndarray:
    return np.array([start, start + length], complex) * ARMS[arm]


def _through(rate: float, kind: str = "") -> list[Flow]:
    return [Flow((f"from_{start}", f"to_{end}"), rate, kind) for start, end in MAIN_ROAD]


def _bend(road: Road, net: _Network) -> Layout:
    """A minor road meets the middle of a curve. Each half turns by up to a right angle."""
    steps = np.arange(0, SECONDS_IN_SIGHT * road.traffic.speed_limit, POINT_SPACING)
    turn = np.minimum((steps + POINT_SPACING / 2) / road.radius, math.pi / 2)
    east = np.append(0, POINT_SPACING * np.exp((-1j if road.inside else 1j) * turn).cumsum())
    net.node("centre", 0)
    net.arm("east", "centre", east, priority=2)
    net.arm("west", "centre", -east.conj(), priority=2)
    net.arm("south", "centre", _straight("south", MINOR_ARM), priority=1)
    route = "from_south", EXITS[road.manoeuvre]
    return Layout(route, _through(road.traffic.rate), 1.5 * SECONDS_IN_SIGHT)


def _roundabout(road: Road, net: _Network) -> Layout:
    """Four arms. Traffic from the other three leaves by any arm but its own."""
    names = list(ARMS)
    angles = np.linspace(0, math.pi / 2, math.ceil(road.radius * math.pi / 2 / POINT_SPACING) + 1)
    for name, following in zip(names, names[1:] + names[:1], strict=True):
        net.node(f"at_{name}", road.radius * ARMS[name])
        net.arm(name, f"at_{name}", _straight(name, MINOR_ARM, road.radius), priority=1)
        arc = road.radius * ARMS[name] * np.exp(1j * angles)
        ends = f"at_{name}", f"at_{following}"
        net.edge(f"after_{name}", ends, arc, priority=2, spreadType="center")

    def route(entry: int, quarters: int) -> tuple[str, ...]:
        *passed, last = (names[(entry + each) % 4] for each in range(quarters + 1))
        return f"from_{names[entry]}", *(f"after_{each}" for each in passed), f"to_{last}"

    rate = road.traffic.rate / 3
    flows = [Flow(route(entry, quarters), rate) for entry in (1, 2, 3) for quarters in (1, 2, 3)]
    around = (MINOR_ARM + 2 * math.pi * road.radius) / road.traffic.speed_limit
    return Layout(route(0, 2), flows, 1.2 * around)


def _crossroads(road: Road, net: _Network, **further: object) -> tuple[str, ...]:
    net.node("centre", 0, radius=road.radius)
    for name in ARMS:
        main = name in MAIN_ROAD[0]
        length = max(SECONDS_IN_SIGHT * road.traffic.speed_limit * main, MINOR_ARM)
        net.arm(name, "centre", _straight(name, length), priority=1 + main, **further)
    return "from_south", EXITS[road.manoeuvre]


def _turning(road: Road, net: _Network) -> Layout:
    """Some slow down and turn off, and those who turn across the road wait for a gap."""
    rate = road.traffic.rate
    turns = [
        Flow((f"from_{start}", f"to_{end}"), rate * road.turning / 2)
        for start in MAIN_ROAD[0]
        for end in ("south", "north")
    ]
    flows = _through(rate * (1 - road.turning)) + turns
    return Layout(_crossroads(road, net), flows, 2 * SECONDS_IN_SIGHT)


def _occluded(road: Road, net: _Network) -> Layout:
    """A footway crosses the far arm. It joins no road, so people do not look before they cross."""
    route, flows = _crossroads(road, net), _through(road.traffic.rate)
    line = np.array([-WALK, WALK]) + 1j * (HALF_ROAD + road.radius + FOOTWAY)
    for name, place in zip(ends := ("footway_west", "footway_east"), line, strict=True):
        net.node(name, place)
    net.edge("footway", ends, line, allow="pedestrian", width=PAVEMENT, spreadType="center")
    for walk in ((0.5, -0.5), (-0.5, 0.5)):
        flows.append(Flow(("footway",), road.people / 2, "pedestrian", walk))
    return Layout(route, flows, 2 * SECONDS_IN_SIGHT)


def _crosswalk(road: Road, net: _Network) -> Layout:
    """People cross the ego's own arm and the one that it turns into. Cyclists have a lane."""
    route = _crossroads(road, net, sidewalkWidth=PAVEMENT, disallow="pedestrian")
    for edge in net.edges:
        if edge.get("priority") == "2":
            edge.attrib |= {"bikeLaneWidth": str(CYCLE_LANE), "disallow": "pedestrian bicycle"}
    flows = _through(road.traffic.rate) + _through(road.people / 2, "bicycle")
    for arm in ("south", route[-1].removeprefix("to_")):
        sides = f"from_{arm}", f"to_{arm}"
        add(net.links, "crossing", {"node": "centre", "edges": " ".join(sides), "priority": 1})
        flows.append(Flow(sides, road.people / 2, "pedestrian", (-WALK, WALK)))
        flows.append(Flow(sides[::-1], road.people / 2, "pedestrian", (WALK, -WALK)))
    return Layout(route, flows, 2.5 * SECONDS_IN_SIGHT)
