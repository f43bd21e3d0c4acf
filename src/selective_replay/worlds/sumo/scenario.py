"""Building a task into the files that SUMO loads."""

import hashlib
import json
import shutil
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ElementTree

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.errors import InputError
from selective_replay.settings.sections import VehicleSettings
from selective_replay.worlds.sumo.cutting import SECONDS_IN_SIGHT, SHORTEST_ARM, cut_out
from selective_replay.worlds.sumo.families import Road
from selective_replay.worlds.sumo.junctions import CARS, read_network, route_of
from selective_replay.worlds.sumo.map_traffic import layout_of
from selective_replay.worlds.sumo.netconvert import add, netconvert
from selective_replay.worlds.sumo.roads import EXITS, MINOR_ARM, build_road
from selective_replay.worlds.sumo.traffic import write_flows, write_routes
from selective_replay.worlds.task_files import Crossroads, Junction, MapPlace, RealJunction

Line = NDArray[np.float64]
PRIORITY_ARM = 200.0
APPROACH = "from_south"
NETWORK = "net.xml"


class Scenario(NamedTuple):
    arguments: list[str]
    """SUMO's command line, less the program and the seed."""
    warm_up: float
    """Seconds until traffic fills the road."""
    lane: int
    """Where the ego starts."""
    path: Line
    """The line of the ego's centre, shape (2, points)."""
    crossing_length: float
    """Metres from the stop line to the far side of the junction."""
    network: Path
    stop_sign: bool = False
    """Whether the ego must come to a stand at the line."""


def scenario_in(shelf: Path, task: Junction | Road, vehicle: VehicleSettings) -> Scenario:
    """Build it once for all the processes that share the folder `shelf`."""
    folder = shelf / hashlib.sha256(repr((task, vehicle)).encode()).hexdigest()[:16]
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock"):
        if not (file := folder / "scenario.json").exists():
            built = build_scenario(task, vehicle, folder)
            file.write_text(json.dumps([*built[:3], built.path.tolist(), built.crossing_length]))
    arguments, warm_up, lane, path, length = json.loads(file.read_bytes())
    network = folder / NETWORK
    return Scenario(arguments, warm_up, lane, np.array(path), length, network, task.stop_sign)


def build_scenario(task: Junction | Road, vehicle: VehicleSettings, folder: Path) -> Scenario:
    network, routes, speed = folder / NETWORK, folder / "routes.xml", task.traffic.speed_limit
    if isinstance(task, Road | MapPlace):
        if isinstance(task, Road):
            edges, flows, warm_up = build_road(task, network)
        else:
            edges, flows, warm_up = layout_of(task)
            shutil.copyfile(task.network, network)
        write_flows(task.traffic, vehicle, edges, flows, routes)
        net = read_network(network)
        links = [_for_cars(_links(net, *pair)) for pair in pairwise(edges)]
        return _scenario(net, links, vehicle, network, routes, warm_up)
    if isinstance(task, Crossroads):
        build_crossroads(task, network)
        net, arm = read_network(network), PRIORITY_ARM
        own = _links(net, APPROACH, EXITS[task.manoeuvre])[0]
        streams = _links(net, "from_west", "to_east") + _links(net, "from_east", "to_west")
    else:
        assert isinstance(task, RealJunction)
        route = route_of(task.network, task.approach, task.exit)
        cut_out(task.network, route, speed, network)
        net, arm = read_network(network), max(SHORTEST_ARM, SECONDS_IN_SIGHT * speed)
        own, *streams = (_same_link(net, link) for link in (route.own, *route.streams))
    # On a real road, the next lane may be a tram's, or one that the ego does not give way to.
    write_routes(task.traffic, vehicle, own, streams, isinstance(task, RealJunction), routes)
    return _scenario(net, [own], vehicle, network, routes, 1.5 * arm / speed)


def _scenario(
    net: Any,
    links: list[Any],
    vehicle: VehicleSettings,
    network: Path,
    routes: Path,
    warm_up: float,
) -> Scenario:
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
    lane = links[0].getFromLane().getIndex()
    path, crossing_length = _ego_path(net, links, vehicle.length)
    return Scenario(arguments, round(warm_up), lane, path, crossing_length, network)


def _links(net: Any, start: str, end: str) -> list[Any]:
    return net.getEdge(start).getConnections(net.getEdge(end))


def _same_link(net: Any, link: Any) -> Any:
    start, end = link.getFrom().getID(), link.getTo().getID()
    for each in _links(net, start, end):
        if each.getFromLane().getIndex() == link.getFromLane().getIndex():
            return each
    raise InputError(f"the way from '{start}' to '{end}' is lost when the junction is cut out")


def _for_cars(links: list[Any]) -> Any:
    return next(e for e in links if e.getFromLane().allows(CARS) and e.getToLane().allows(CARS))


def _ego_path(net: Any, links: list[Any], length: float) -> tuple[Line, float]:
    if not links[0].getViaLaneID():
        raise InputError("the network has no lanes inside its junctions")
    before, stop_line = np.array(links[0].getFromLane().getShape()[-2:])
    heading = (stop_line - before) / np.linalg.norm(stop_line - before)
    lanes, crossing_length = [], 0.0
    for link in links:
        while link.getViaLaneID():
            lanes.append(net.getLane(link.getViaLaneID()))
            link = lanes[-1].getOutgoing()[0]
        crossing_length = crossing_length or sum(lane.getLength() for lane in lanes)
        lanes.append(link.getToLane())
    points = [point for lane in lanes for point in lane.getShape()[:-1]]
    points = [stop_line - heading * length / 2, *points, lanes[-1].getShape()[-1]]
    return np.array(points).T.copy(), crossing_length


def build_crossroads(task: Crossroads, network: Path) -> None:
    """A priority road, and a minor one across it."""
    nodes, edges = Element("nodes"), Element("edges")
    add(nodes, "node", {"id": "centre", "x": 0, "y": 0, "type": "priority"})
    priority_road = {"priority": 2, "numLanes": task.lanes, "speed": task.traffic.speed_limit}
    minor_road = priority_road | {"priority": 1, "numLanes": 1}
    for arm, x, y, road in (
        ("west", -PRIORITY_ARM, 0, priority_road),
        ("east", PRIORITY_ARM, 0, priority_road),
        ("south", 0, -MINOR_ARM, minor_road),
        ("north", 0, MINOR_ARM, minor_road),
    ):
        add(nodes, "node", {"id": arm, "x": x, "y": y})
        add(edges, "edge", {"id": f"from_{arm}", "from": arm, "to": "centre", **road})
        add(edges, "edge", {"id": f"to_{arm}", "from": "centre", "to": arm, **road})
    ElementTree(nodes).write(network.with_name("nodes.xml"))
    ElementTree(edges).write(network.with_name("edges.xml"))
    files = "--node-files=nodes.xml", "--edge-files=edges.xml", f"--output-file={network.name}"
    netconvert(network.parent, *files, "--no-turnarounds")
