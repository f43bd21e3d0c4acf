"""A task's vehicles and their flows, as SUMO's file of routes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any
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
}
LABELS = {
    "car": Label.CAR,
    "van": Label.CAR,
    "truck": Label.TRUCK,
    "bus": Label.BUS,
    "motorcycle": Label.MOTORCYCLE,
}
# Vehicles this far beyond the junction no longer matter, and simulating them costs time.
LEAVE_AFTER = 80.0
# Without these, priority traffic brakes for the ego and going blindly mostly works.
_IGNORES_EGO = {
    "jmIgnoreFoeProb": 1,
    "jmIgnoreFoeSpeed": 50,
    "jmIgnoreJunctionFoeProb": 1,
    # On wide roads, drivers otherwise slow to 60 km/h so as not to pass the ego on its right.
    "lcOvertakeRight": 1,
}
_KEEPS_LANE = {"lcSpeedGain": 0, "lcKeepRight": 0, "lcCooperative": -1}


def write_routes(
    traffic: Traffic,
    vehicle: VehicleSettings,
    ego: Any,
    streams: Iterable[Any],
    keep_lanes: bool,
    path: Path,
) -> None:
    """The ego's way and the streams are sumolib's connections."""
    routes, kinds = Element("routes"), traffic.vehicles.shares()
    manners = {"speedDev": traffic.speed_spread} | ({} if traffic.brakes_for_ego else _IGNORES_EGO)
    manners |= _KEEPS_LANE if keep_lanes else {}
    mix = add(routes, "vTypeDistribution", {"id": "mix"}) if len(kinds) > 1 else routes
    for kind, share in kinds.items():
        add(mix, "vType", {"id": kind, **_size(kind), **manners, "probability": share})
    own = {"length": vehicle.length, "width": vehicle.width, "accel": vehicle.launch().acceleration}
    add(routes, "vType", {"id": EGO, **own, "sigma": 0, "speedDev": 0, "color": "red"})
    add(routes, "route", {"id": EGO, "edges": _edges(ego)})
    for number, link in enumerate(streams if traffic.rate else ()):
        name, lane = f"{link.getFrom().getID()}_{number:02}", link.getFromLane().getIndex()
        flow = {"id": name, "type": mix.get("id") or next(iter(kinds)), "begin": 0}
        leaves = min(LEAVE_AFTER, link.getTo().getLength())
        trip = {"departLane": lane, "departSpeed": "desired", "arrivalPos": leaves}
        element = add(routes, "flow", {**flow, **trip, "probability": traffic.rate})
        add(element, "route", {"edges": _edges(link)})
    ElementTree(routes).write(path)


def _size(kind: str) -> dict[str, float]:
    return dict(zip(("length", "width"), SIZES[kind], strict=True))


def _edges(link: Any) -> str:
    return f"{link.getFrom().getID()} {link.getTo().getID()}"
