"""Finding, in a SUMO network, the ways through a junction that have to give way."""

import gzip
import math
import re
import zlib
from contextlib import suppress
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import sumolib

from selective_replay.errors import InputError, unknown

MAX_BYTES = 256 * 2**20
CARS = "passenger"
GIVING_WAY = ("priority", "priority_stop", "right_before_left", "left_before_right")
MANOEUVRES = {"s": "forward", "l": "left", "r": "right"}
HAS_PRIORITY = "M"
OFFERED, MOST_LISTED = 3, 12


class Route(NamedTuple):
    """The ego's way, and for each lane that it gives way to a stream, as sumolib's connections."""

    own: Any
    streams: list[Any]

    @property
    def approach(self) -> str:
        return self.own.getFrom().getID()

    @property
    def exit(self) -> str:
        return self.own.getTo().getID()

    @property
    def manoeuvre(self) -> str:
        return MANOEUVRES[self.own.getDirection().lower()]

    @property
    def lanes(self) -> int:
        """The lanes that traffic comes from."""
        return len(self.streams)

    def describe(self) -> dict[str, object]:
        junction = {"junction": self.own.getJunction().getID(), "approach": self.approach}
        return junction | {"exit": self.exit, "manoeuvre": self.manoeuvre, "lanes": self.lanes}


def read_network(path: Path) -> Any:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if status.st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB: cut it down")
    return _parsed(path.absolute(), status.st_mtime_ns)


@lru_cache(maxsize=2)
def _parsed(path: Path, changed_at: int) -> Any:
    """The time is only part of the cache's key."""
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as packed:
        if packed.seek(MAX_BYTES + 1) > MAX_BYTES:
            raise InputError(f"{path} unpacks past the limit of {MAX_BYTES >> 20} MiB: cut it down")
    try:
        network = sumolib.net.readNet(str(path), withInternal=True, lxml=False)
    except Exception:  # Whatever its parser trips over.
        network = None
    if not (network and network.getEdges()):
        if _is_lanelet2(path):
            raise InputError(f"{path} is a Lanelet2 map, not a SUMO network: use `task from-map`")
        raise InputError(f"{path} is not a SUMO network: netconvert makes one, a .net.xml")
    return network


def _is_lanelet2(path: Path) -> bool:
    """Lanelet2 shares its format with OpenStreetMap, which netconvert does read."""
    with suppress(OSError):
        if path.is_dir():
            return any(path.glob("*.osm"))
        return bool(re.search(rb"""v=["']lanelet["']""", path.read_bytes()))
    return False


def routes_through(node: Any) -> list[Route]:
    """Return the best first: from a minor road, and across the most lanes."""
    if node.getType() not in GIVING_WAY:
        return []
    links = [link for edge in node.getIncoming() for link in _links_from(edge)]
    major = {link.getFrom() for link in links if link.getState() == HAS_PRIORITY}
    routes = []
    for own in links:
        foes = [f for f in links if f.getFrom() != own.getFrom() and node.forbids(f, own)]
        foes = [foe for foe in foes if not _is_oncoming(foe, own)]
        # Those that give way themselves would queue, or drive through one another.
        streams = [foe for foe in foes if foe.getState() == HAS_PRIORITY] or foes
        # A scene shows no indicators, so a turn that only some of a lane take cannot be foreseen.
        straightest = sorted(streams, key=lambda foe: foe.getDirection() == "s")
        if one_a_lane := list({foe.getFromLane(): foe for foe in straightest}.values()):
            routes.append(Route(own, one_a_lane))
    return sorted(routes, key=lambda r: (r.own.getFrom() in major, -r.lanes, r.approach, r.exit))


def _is_oncoming(one: Any, other: Any) -> bool:
    """SUMO may take the two ways along one road for foes, where tram lines shift their lanes."""
    ends = [(link.getFrom().getFromNode(), link.getTo().getToNode()) for link in (one, other)]
    return one.getDirection() == other.getDirection() == "s" and ends[0] == ends[1][::-1]


def _links_from(edge: Any) -> list[Any]:
    lanes = [lane for lane in edge.getLanes() if lane.allows(CARS) and not edge.getFunction()]
    lanes = [lane for lane in lanes if not _is_two_way(lane)] or lanes
    return [
        link
        for lane in lanes
        for link in lane.getOutgoing()
        if link.getDirection().lower() in MANOEUVRES and link.getToLane().allows(CARS)
    ]


def _is_two_way(lane: Any) -> bool:
    """Traffic from both ends of a shared middle lane would drive through itself."""
    edge = lane.getEdge()
    back = (
        each for each in edge.getToNode().getOutgoing() if each.getToNode() is edge.getFromNode()
    )
    starts = (other.getShape()[0] for each in back for other in each.getLanes())
    return any(math.dist(lane.getShape()[-1], start) < lane.getWidth() / 2 for start in starts)


def fitting(network: Any) -> dict[str, list[Route]]:
    found = {node.getID(): routes_through(node) for node in network.getNodes()}
    return {name: routes for name, routes in sorted(found.items()) if routes}


def routes_at(network: Any, name: str) -> list[Route]:
    """Return at least one, or say why there is none and which junctions would do."""
    node = network.getNode(name) if network.hasNode(name) else None
    if node and (routes := routes_through(node)):
        return routes
    raise refusal(network, name, _why_not(node))


def refusal(network: Any, name: str, reason: str) -> InputError:
    def distance(other: str) -> float:
        if not network.hasNode(name):
            return -SequenceMatcher(None, name, other).ratio()
        return math.dist(network.getNode(name).getCoord(), network.getNode(other).getCoord())

    nearest = ", ".join(sorted(fitting(network).keys() - {name}, key=distance)[:OFFERED])
    advice = f"the nearest that fit are {nearest}" if nearest else "no other junction here fits"
    return InputError(f"junction '{name}' {reason}: {advice}")


def _why_not(node: Any) -> str:
    if node is None:
        return "is not in the network"
    if node.getType().startswith(("traffic_light", "rail_")):
        return "has signals"
    if node.getType() not in (*GIVING_WAY, "dead_end"):
        return f"is of type {node.getType()}, where no stream has priority"
    return "has no conflict in which a car gives way to another"


def route_of(path: Path, approach: str, exit_edge: str) -> Route:
    network = read_network(path)
    if not network.hasEdge(approach):
        raise unknown("edge", approach, (edge.getID() for edge in network.getEdges(False)))
    routes = routes_at(network, network.getEdge(approach).getToNode().getID())
    return matching(routes, approach=approach, exit=exit_edge)[0]


def matching(routes: list[Route], **wanted: str | None) -> list[Route]:
    """Return those whose attributes are as wanted: at least one. None leaves an attribute free."""
    given = {name: value for name, value in wanted.items() if value}
    if found := [r for r in routes if all(getattr(r, n) == value for n, value in given.items())]:
        return found
    asked = " and ".join(f"{name} '{value}'" for name, value in given.items())
    ways = dict.fromkeys(f"'{r.approach}' {r.manoeuvre} to '{r.exit}'" for r in routes)
    listed = ", ".join([*ways][:MOST_LISTED]) + " and others" * (len(ways) > MOST_LISTED)
    raise InputError(f"nothing with {asked} has to give way here, only {listed}")
