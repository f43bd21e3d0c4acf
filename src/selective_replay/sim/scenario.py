"""Building a task's network and traffic into the files that SUMO loads."""

import subprocess
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import sumo
import sumolib
from numpy.typing import NDArray

from selective_replay.driving.actions import STEP_SECONDS
from selective_replay.sim.tasks import Task

EGO = "ego"
CAR_LENGTH = 5.0
CAR_WIDTH = 1.8
PRIORITY_ARM = 200.0
MINOR_ARM = 60.0
# Cars this far beyond the junction no longer matter, and simulating them costs time.
LEAVE_AFTER = 80.0

_EXITS = {"left": "to_west", "forward": "to_north", "right": "to_east"}
# Without these, priority traffic brakes for the ego and going blindly mostly works.
_IGNORES_EGO = {
    "jmIgnoreFoeProb": 1,
    "jmIgnoreFoeSpeed": 50,
    "jmIgnoreJunctionFoeProb": 1,
    # On wide roads, drivers otherwise slow to 60 km/h so as not to pass the ego on its right.
    "lcOvertakeRight": 1,
}


class Scenario(NamedTuple):
    arguments: list[str]
    """SUMO's command line, less the program and the seed."""
    warm_up: float
    """Seconds until traffic fills the road."""
    path: NDArray[np.float64]
    """The line of the ego's centre, shape (2, points)."""
    crossing_length: float
    """Metres from the stop line to the far side of the junction."""


def sumo_program(name: str) -> str:
    return str(Path(sumo.SUMO_HOME) / "bin" / name)


def build_scenario(task: Task, folder: Path) -> Scenario:
    network, routes = folder / "net.xml", folder / "routes.xml"
    _build_network(task, folder, network)
    _write_routes(task, routes)
    options = {
        "net-file": network,
        "route-files": routes,
        "step-length": STEP_SECONDS,
        "collision.check-junctions": "true",
        "collision.mingap-factor": 0,
        "collision.action": "warn",
        "time-to-teleport": -1,
        "xml-validation": "never",
        "no-step-log": "true",
        "no-warnings": "true",
        "duration-log.disable": "true",
        # Each generator is seeded anew for every episode, and one thread needs only one.
        "thread-rngs": 1,
    }
    arguments = [f"--{name}={value}" for name, value in options.items()]
    warm_up = round(1.5 * PRIORITY_ARM / task.traffic.speed_limit)
    return Scenario(arguments, warm_up, *_ego_path(network, _EXITS[task.manoeuvre]))


def _add(parent: Element, tag: str, attributes: dict[str, object]) -> None:
    SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})


def _build_network(task: Task, folder: Path, network: Path) -> None:
    nodes, edges = Element("nodes"), Element("edges")
    _add(nodes, "node", {"id": "centre", "x": 0, "y": 0, "type": "priority"})
    priority_road = {"priority": 2, "numLanes": task.lanes, "speed": task.traffic.speed_limit}
    minor_road = priority_road | {"priority": 1, "numLanes": 1}
    for arm, x, y, road in (
        ("west", -PRIORITY_ARM, 0, priority_road),
        ("east", PRIORITY_ARM, 0, priority_road),
        ("south", 0, -MINOR_ARM, minor_road),
        ("north", 0, MINOR_ARM, minor_road),
    ):
        _add(nodes, "node", {"id": arm, "x": x, "y": y})
        _add(edges, "edge", {"id": f"from_{arm}", "from": arm, "to": "centre", **road})
        _add(edges, "edge", {"id": f"to_{arm}", "from": "centre", "to": arm, **road})
    ElementTree(nodes).write(folder / "nodes.xml")
    ElementTree(edges).write(folder / "edges.xml")
    command = [
        sumo_program("netconvert"),
        f"--node-files={folder / 'nodes.xml'}",
        f"--edge-files={folder / 'edges.xml'}",
        f"--output-file={network}",
        "--no-turnarounds",
        "--offset.disable-normalization",
        "--xml-validation=never",
    ]
    # In a session of its own, so that Ctrl-C reaches only us.
    subprocess.run(command, check=True, capture_output=True, timeout=60, start_new_session=True)


def _write_routes(task: Task, path: Path) -> None:
    routes = Element("routes")
    size = {"length": CAR_LENGTH, "width": CAR_WIDTH}
    manners = {} if task.traffic.brakes_for_ego else _IGNORES_EGO
    _add(routes, "vType", {"id": "car", **size, **manners})
    _add(routes, "vType", {"id": EGO, **size, "sigma": 0, "speedDev": 0, "color": "red"})
    _add(routes, "route", {"id": EGO, "edges": f"from_south {_EXITS[task.manoeuvre]}"})
    for start, end in (("west", "east"), ("east", "west")):
        _add(routes, "route", {"id": start, "edges": f"from_{start} to_{end}"})
        for lane in range(task.lanes if task.traffic.rate else 0):
            flow = {"id": f"{start}{lane}", "type": "car", "route": start, "begin": 0}
            trip = {"departLane": lane, "departSpeed": "desired", "arrivalPos": LEAVE_AFTER}
            _add(routes, "flow", {**flow, **trip, "probability": task.traffic.rate})
    ElementTree(routes).write(path)


def _ego_path(network: Path, exit_edge: str) -> tuple[NDArray[np.float64], float]:
    net = sumolib.net.readNet(str(network), withInternal=True)
    approach = net.getEdge("from_south")
    connection = approach.getConnections(net.getEdge(exit_edge))[0]
    stop_line = np.array(connection.getFromLane().getShape()[-1])
    points, crossing_length = [stop_line - (0, CAR_LENGTH / 2)], 0.0
    while connection.getViaLaneID():
        inside = net.getLane(connection.getViaLaneID())
        points += inside.getShape()[:-1]
        crossing_length += inside.getLength()
        connection = inside.getOutgoing()[0]
    points += connection.getToLane().getShape()
    return np.array(points).T.copy(), crossing_length
