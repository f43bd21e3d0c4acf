"""A task's vehicles and their flows, as SUMO's file of routes."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ElementTree

from selective_replay.scene.objects import Label
from selective_replay.settings.sections import VehicleSettings
from selective_replay.worlds.sumo.netconvert import add
from selective_replay.worlds.task_files import Traffic

EGO = "ego"
SIZES = {
    "car": (5.0, 1.8),
    "van": (6.5, 2.2),
    "truck": (10.0, 2.5),
    "bus": (12.0, 2.5),
    "motorcycle": (2.2, 0.9),
    "bicycle": (1.8, 0.65),
    "pedestrian": (0.5, 0.5),
}
LABELS = {
    "car": Label.CAR,
    "van": Label.CAR,
    "truck": Label.TRUCK,
    "bus": Label.BUS,
    "motorcycle": Label.MOTORCYCLE,
    "bicycle": Label.BICYCLE,
    "pedestrian": Label.PEDESTRIAN,
}
# Vehicles this far beyond the junction no longer matter, and simulating them costs time.
LEAVE_AFTER = 80.0
# SUMO makes all of a flow's people as it loads, by default for a day. No episode lasts this long.
LAST_PERSON = 150
# Without these, priority traffic brakes for the ego and going blindly mostly works.
_IGNORES_EGO = {
    "jmIgnoreFoeProb": 1,
    "jmIgnoreFoeSpeed": 50,
    "jmIgnoreJunctionFoeProb": 1,
    # On wide roads, drivers otherwise slow to 60 km/h so as not to pass the ego on its right.
    "lcOvertakeRight": 1,
}
_KEEPS_LANE = {"lcSpeedGain": 0, "lcKeepRight": 0, "lcCooperative": -1}


class Flow(NamedTuple):
    edges: tuple[str, ...]
    rate: float
    kind: str = ""
    """`bicycle`, `pedestrian`, or empty for the task's mix of vehicles."""
    walk: tuple[float, float] = (0, 0)
    """Where a pedestrian starts and ends, in metres. Negative ones count from the edge's end."""


def write_routes(
    traffic: Traffic,
    vehicle: VehicleSettings,
    ego: Any,
    streams: Iterable[Any],
    keep_lanes: bool,
    path: Path,
) -> None:
    """The ego's way and the streams are sumolib's connections. No stream crosses another."""
    manners = ({} if traffic.brakes_for_ego else _IGNORES_EGO) | (_KEEPS_LANE if keep_lanes else {})
    routes, mix = _types(traffic, vehicle, manners, _edges(ego))
    for number, link in enumerate(streams if traffic.rate else ()):
        name, lane = f"{link.getFrom().getID()}_{number:02}", link.getFromLane().getIndex()
        flow = {"id": name, "type": mix, "begin": 0}
        leaves = min(LEAVE_AFTER, link.getTo().getLength())
        trip = {"departLane": lane, "departSpeed": "desired", "arrivalPos": leaves}
        element = add(routes, "flow", {**flow, **trip, "probability": traffic.rate})
        add(element, "route", {"edges": _edges(link)})
    ElementTree(routes).write(path)


def write_flows(
    traffic: Traffic, vehicle: VehicleSettings, ego: Sequence[str], flows: list[Flow], path: Path
) -> None:
    """These flows cross. So their drivers give way to each other, and overlook only the ego."""
    routes, mix = _types(traffic, vehicle, _KEEPS_LANE, " ".join(ego))
    for kind in sorted({flow.kind for flow in flows} - {""}):
        add(routes, "vType", {"id": kind, "vClass": kind, **_size(kind), "speedDev": 0.2})
    for number, flow in enumerate(each for each in flows if each.rate):
        given = {"id": number, "type": flow.kind or mix, "begin": 0, "probability": flow.rate}
        if flow.kind == "pedestrian":
            element = add(
                routes, "personFlow", given | {"departPos": flow.walk[0], "end": LAST_PERSON}
            )
            add(element, "walk", {"edges": " ".join(flow.edges), "arrivalPos": flow.walk[1]})
        else:
            trip = {"departLane": "best", "departSpeed": "max", "arrivalPos": LEAVE_AFTER / 2}
            element = add(routes, "flow", given | trip)
            add(element, "route", {"edges": " ".join(flow.edges)})
        add(element, "param", {"key": "junctionModel.ignoreIDs", "value": EGO})
    ElementTree(routes).write(path)


def _types(
    traffic: Traffic, vehicle: VehicleSettings, manners: Mapping[str, object], ego_edges: str
) -> tuple[Element, str]:
    """Return the start of a file of routes, and the name of the mix of vehicles."""
    routes, kinds = Element("routes"), traffic.vehicles.shares()
    manners = {"speedDev": traffic.speed_spread, **manners}
    mix = add(routes, "vTypeDistribution", {"id": "mix"}) if len(kinds) > 1 else routes
    for kind, share in kinds.items():
        add(mix, "vType", {"id": kind, **_size(kind), **manners, "probability": share})
    own = {"length": vehicle.length, "width": vehicle.width}
    add(routes, "vType", {"id": EGO, **own, "sigma": 0, "speedDev": 0, "color": "red"})
    add(routes, "route", {"id": EGO, "edges": ego_edges})
    return routes, mix.get("id") or next(iter(kinds))


def _size(kind: str) -> dict[str, float]:
    return dict(zip(("length", "width"), SIZES[kind], strict=True))


def _edges(link: Any) -> str:
    return f"{link.getFrom().getID()} {link.getTo().getID()}"
