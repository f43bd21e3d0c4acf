"""Who goes where on a network that `task from-map` wrote."""

from selective_replay.errors import InputError, unknown
from selective_replay.worlds.sumo.junctions import CARS, read_network
from selective_replay.worlds.sumo.roads import WALK, Layout
from selective_replay.worlds.sumo.traffic import Flow
from selective_replay.worlds.task_files import MapPlace

STRAIGHT_ON = 2
"""How many of a lane's drivers go straight on, for each who takes one of its turns."""
ACROSS = 30.0
"""Metres that traffic has covered beyond its lane's end when an episode begins."""
WALKING_SECONDS = 20.0


def layout_of(task: MapPlace) -> Layout:
    network = read_network(task.network)
    edges = {edge.getID(): edge for edge in network.getEdges(False)}
    for name in (task.approach, task.exit):
        if name not in edges:
            raise unknown("edge", name, edges)
    if edges[task.exit] not in edges[task.approach].getOutgoing():
        raise InputError(f"the edge '{task.approach}' does not lead to '{task.exit}'")
    flows, seconds = [], [1.0]
    for name, edge in edges.items():
        if name.endswith("_in") and (across := f"{name.removesuffix('_in')}_out") in edges:
            flows.append(Flow((name, across), task.people / 2, "pedestrian", (-WALK, WALK)))
            flows.append(Flow((across, name), task.people / 2, "pedestrian", (WALK, -WALK)))
            seconds.append(WALKING_SECONDS)
        elif name != task.approach and (links := edge.getLane(0).getOutgoing()):
            rate, kind = (task.traffic.rate, "") if edge.allows(CARS) else (task.people, "bicycle")
            shares = [STRAIGHT_ON if each.getDirection() == "s" else 1 for each in links]
            for link, share in zip(links, shares, strict=True):
                flows.append(Flow((name, link.getTo().getID()), rate * share / sum(shares), kind))
            seconds.append((edge.getLength() + ACROSS) / edge.getSpeed())
    return Layout((task.approach, task.exit), flows, 1.2 * max(seconds))
