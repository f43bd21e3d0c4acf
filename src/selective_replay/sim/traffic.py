"""A task's vehicles and their flows, as SUMO's file of routes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ElementTree

from selective_replay.sim.netconvert import add
from selective_replay.sim.task_files import Traffic

EGO = "ego"
SIZES = {
    "car": (5.0, 1.8),
    "van": (6.5, 2.2),
    "truck": (10.0, 2.5),
    "bus": (12.0, 2.5),
    "motorcycle": (2.2, 0.9),
}
# Vehicles this far beyond the junction no longer matter, and simulating them costs time.
LEAVE_AFTER = 80.0
STRAIGHT_FOR_EACH_TURN = 4
# Without these, priority traffic brakes for the ego and going blindly mostly works.
_IGNORES_EGO = {
    "jmIgnoreFoeProb": 1,
    "jmIgnoreFoeSpeed": 50,
    "jmIgnoreJunctionFoeProb": 1,
    # On wide roads, drivers otherwise slow to 60 km/h so as not to pass the ego on its right.
    "lcOvertakeRight": 1,
}


class Stream(NamedTuple):
    link: Any
    """sumolib's connection."""
    share: float
    """Of its lane's vehicles."""


def with_shares(links: Iterable[Any]) -> Iterator[Stream]:
    weights = {link: STRAIGHT_FOR_EACH_TURN if link.getDirection() == "s" else 1 for link in links}
    totals: Counter[Any] = Counter()
    for link, weight in weights.items():
        totals[link.getFromLane()] += weight
    return (Stream(link, weight / totals[link.getFromLane()]) for link, weight in weights.items())


def write_routes(traffic: Traffic, ego: Any, streams: Iterable[Stream], path: Path) -> None:
    routes, kinds = Element("routes"), traffic.vehicles.shares()
    manners = {"speedDev": traffic.speed_spread} | ({} if traffic.brakes_for_ego else _IGNORES_EGO)
    mix = add(routes, "vTypeDistribution", {"id": "mix"}) if len(kinds) > 1 else routes
    for kind, share in kinds.items():
        add(mix, "vType", {"id": kind, **_size(kind), **manners, "probability": share})
    add(routes, "vType", {"id": EGO, **_size("car"), "sigma": 0, "speedDev": 0, "color": "red"})
    add(routes, "route", {"id": EGO, "edges": _edges(ego)})
    for number, (link, share) in enumerate(streams if traffic.rate else ()):
        name, lane = f"{link.getFrom().getID()}_{number:02}", link.getFromLane().getIndex()
        flow = {"id": name, "type": mix.get("id") or next(iter(kinds)), "begin": 0}
        leaves = min(LEAVE_AFTER, link.getTo().getLength())
        trip = {"departLane": lane, "departSpeed": "desired", "arrivalPos": leaves}
        element = add(routes, "flow", {**flow, **trip, "probability": traffic.rate * share})
        add(element, "route", {"edges": _edges(link)})
    ElementTree(routes).write(path)


def _size(kind: str) -> dict[str, float]:
    return dict(zip(("length", "width"), SIZES[kind], strict=True))


def _edges(link: Any) -> str:
    return f"{link.getFrom().getID()} {link.getTo().getID()}"
