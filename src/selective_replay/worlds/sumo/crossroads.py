"""The network of a built-in task: a priority road, and a minor one across it."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree

from selective_replay.worlds.sumo.netconvert import add, netconvert
from selective_replay.worlds.task_files import Crossroads

PRIORITY_ARM = 200.0
MINOR_ARM = 60.0
APPROACH = "from_south"
EXITS = {"left": "to_west", "forward": "to_north", "right": "to_east"}


def build_crossroads(task: Crossroads, network: Path) -> None:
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
