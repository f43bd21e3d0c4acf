"""Cutting one junction out of a network.

Each arm becomes one edge of a set length, which follows the real road through its neighbouring
junctions and goes straight on where the map ends. So traffic flows freely, and is seen in time.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, parse

import numpy as np

from selective_replay.persistence.scratch import ScratchFolder
from selective_replay.worlds.sumo.junctions import CARS, Route
from selective_replay.worlds.sumo.netconvert import add, netconvert

SECONDS_IN_SIGHT = 10
SHORTEST_ARM = 70.0
SHARPEST_BEND = np.radians(35)
PRECEDENCE = 100
U_TURN = "t"


def cut_out(source: Path, route: Route, speed: float, target: Path) -> None:
    junction = route.own.getJunction()
    incoming, outgoing = (
        [edge for edge in edges if not edge.getFunction()]
        for edges in (junction.getIncoming(), junction.getOutgoing())
    )
    arms = {edge.getID(): edge for edge in incoming + outgoing}
    with ScratchFolder() as name:
        folder = Path(name)
        (folder / "source.xml").symlink_to(source.absolute())
        (folder / "kept.txt").write_text("\n".join(arms), "utf-8")
        kept = "--keep-edges.input-file=kept.txt", "--plain-output-prefix=cut"
        netconvert(folder, "--sumo-net-file=source.xml", *kept)
        nodes, edges = Element("nodes"), Element("edges")
        x, y = junction.getCoord()
        centre = {"id": junction.getID(), "x": x, "y": y, "type": "priority"}
        add(nodes, "node", centre | {"rightOfWay": "edgePriority"})
        busy = {stream.getFrom() for stream in route.streams}
        for element in parse(folder / "cut.edg.xml").iterfind("edge"):
            edge = arms[element.attrib["id"]]
            length = max(SHORTEST_ARM, SECONDS_IN_SIGHT * speed * (edge in busy))
            _stretch(element, edge, edge in incoming, length, nodes)
            element.set("speed", str(speed))
            element.set("priority", str(PRECEDENCE if edge in busy else 1))
            edges.append(element)
        links = _links_at(junction.getID(), incoming, parse(folder / "cut.con.xml").getroot())
        for kind, root in (("nod", nodes), ("edg", edges), ("con", links)):
            ElementTree(root).write(folder / f"new.{kind}.xml")
        files = "-n", "new.nod.xml", "-e", "new.edg.xml", "-x", "new.con.xml", "-o", "net.xml"
        side = parse(folder / "cut.netccfg").iterfind(".//lefthand")
        netconvert(
            folder, *files, "--no-turnarounds", *(f"--lefthand={e.get('value')}" for e in side)
        )
        # Parsing drops its first comment, which has the time and this machine's paths.
        network = parse(folder / "net.xml")
    _restore_u_turns(network.getroot(), arms)
    network.write(target, "utf-8")


def _restore_u_turns(network: Element, arms: Mapping[str, Any]) -> None:
    """netconvert knows a U-turn by the far junction, which is cut away, and else by its angle."""
    for link in network.iterfind("connection"):
        if (start := arms.get(link.attrib["from"])) and (end := arms.get(link.attrib["to"])):
            for before in start.getConnections(end):
                if U_TURN in (before.getDirection().lower(), link.attrib["dir"].lower()):
                    link.set("dir", before.getDirection())


def _stretch(element: Element, edge: Any, inward: bool, length: float, nodes: Element) -> None:
    line = _road_from(edge, inward, length)
    end = f"end_{len(nodes)}_{edge.getID()}"
    add(nodes, "node", {"id": end, "x": line[-1].real, "y": line[-1].imag})
    element.set("from" if inward else "to", end)
    element.set("shape", " ".join(f"{p.real},{p.imag}" for p in (line[::-1] if inward else line)))
    for part in element.iter():
        for name in ("length", "type", "bidi", *(("shape", "speed") if part.tag == "lane" else ())):
            part.attrib.pop(name, None)
        for opposite in part.findall("neigh"):
            part.remove(opposite)


def _road_from(edge: Any, inward: bool, length: float) -> np.ndarray:
    """Return points as x + iy, from the junction outward."""
    points: list[complex] = []
    for point in _points_along(edge, inward):
        if not points or abs(point - points[-1]) > 0.1:
            points.append(point)
        if np.abs(np.diff(points)).sum() > length:
            break
    heading = (points[-1] - points[-2]) / abs(points[-1] - points[-2])
    line = np.array([*points, points[-1] + heading * length])
    along = np.append(0, np.abs(np.diff(line)).cumsum())
    return np.append(line[along < length - 1], np.interp(length, along, line))


def _points_along(edge: Any, inward: bool) -> Iterator[complex]:
    def outward(each: Any) -> np.ndarray:
        line = np.array(each.getRawShape()) @ (1, 1j)
        return line[::-1] if inward else line

    line, seen = outward(edge), {edge}
    yield from line
    while True:
        neighbours = edge.getIncoming() if inward else edge.getOutgoing()
        roads = [e for e in neighbours if not e.getFunction() and e.allows(CARS) and e not in seen]
        heading = line[-1] - line[-2]
        bends = {e: abs(np.angle(np.diff(outward(e))[0] * heading.conjugate())) for e in roads}
        if not bends or min(bends.values()) > SHARPEST_BEND:
            return
        seen.add(edge := min(bends, key=bends.__getitem__))
        # Edges need not meet exactly, and a sideways jump would look like a swerve.
        line = outward(edge) - outward(edge)[0] + line[-1]
        yield from line[1:]


def _links_at(junction: str, incoming: list[Any], plain: Element) -> Element:
    names, links = {edge.getID() for edge in incoming}, Element("connections")
    for link in plain:
        if link.tag == "connection" and link.get("from") in names:
            ends = ("from", "to", "fromLane", "toLane")
            add(links, link.tag, {key: link.get(key) for key in ends if key in link.attrib})
        elif link.tag == "crossing" and link.get("node") == junction:
            links.append(link)
    return links
