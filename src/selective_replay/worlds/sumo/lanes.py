"""A scenario's lanes: the ego's own, and those of the traffic that it crosses or joins."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any
from xml.etree import ElementTree

import numpy as np

from selective_replay.scene.lanes import Lane
from selective_replay.scene.route import lengths_along
from selective_replay.scene.scene import nearest_on
from selective_replay.worlds.sumo.junctions import read_network
from selective_replay.worlds.sumo.scenario import Scenario
from selective_replay.worlds.sumo.traffic import EGO

UPSTREAM, DOWNSTREAM = 200.0, 50.0
"""Metres of a lane that are kept before and after it first meets the ego's route."""


def approach_of(scenario: Scenario) -> np.ndarray:
    """Return the centre line of the lane in which the ego comes up to the stop line."""
    own = _routes(scenario).find(f"route[@id='{EGO}']")
    assert own is not None
    edge = read_network(scenario.network).getEdge(own.attrib["edges"].split()[0])
    return np.array(edge.getLane(scenario.lane).getShape()) @ (1, 1j)


def lanes_of(scenario: Scenario, centres: np.ndarray, ego_width: float) -> tuple[Lane, ...]:
    """`centres` are points of the route, from the stop line to the exit."""
    found: dict[bytes, Lane] = {}
    for lane in (*_driven(scenario), *_crosswalks(scenario)):
        places = np.array([nearest_on(lane.line, centre)[:2] for centre in centres])
        if len(met := places[places[:, 1] < (lane.width + ego_width) / 2, 0]):
            along = lengths_along(lane.line)
            first, last = max(0, met.min() - UPSTREAM), min(along[-1], met.min() + DOWNSTREAM)
            kept = np.concatenate(([first], along[(along > first) & (along < last)], [last]))
            line = np.interp(kept, along, lane.line)
            found[line.tobytes()] = lane._replace(line=line)
    return tuple(found.values())


def _routes(scenario: Scenario) -> ElementTree.Element:
    return ElementTree.parse(scenario.network.with_name("routes.xml")).getroot()


def _driven(scenario: Scenario) -> Iterator[Lane]:
    network = read_network(scenario.network)
    for flow in _routes(scenario).iterfind("flow"):
        edges = [network.getEdge(name) for name in flow[0].attrib["edges"].split()]
        kind = "bicycle" if flow.get("type") == "bicycle" else "passenger"
        lanes = [lane for lane in edges[0].getLanes() if lane.allows(kind)]
        if (index := flow.get("departLane", "")).isdigit():
            lanes = [edges[0].getLane(int(index))]
        for lane in lanes:
            chain = list(_chain(network, lane, edges, kind))
            line = np.array([point for each in chain for point in each.getShape()]) @ (1, 1j)
            line = line[np.append(True, np.abs(np.diff(line)) > 1e-3)]
            yield Lane(line, lane.getWidth(), max(each.getSpeed() for each in chain))


def _chain(network: Any, lane: Any, edges: list[Any], kind: str) -> Iterator[Any]:
    """Yield the lanes that a vehicle passes, as far as it need not change lanes."""
    yield lane
    for _, edge in pairwise(edges):
        links = [e for e in lane.getOutgoing() if e.getTo() is edge and e.getToLane().allows(kind)]
        if not links:
            return
        link = links[0]
        while link.getViaLaneID():
            yield (inside := network.getLane(link.getViaLaneID()))
            link = inside.getOutgoing()[0]
        yield (lane := link.getToLane())


def _crosswalks(scenario: Scenario) -> Iterator[Lane]:
    network = ElementTree.parse(scenario.network)
    kinds = "@function='crossing'", "@id='footway'"
    for lane in (lane for kind in kinds for lane in network.iterfind(f"edge[{kind}]/lane")):
        points = np.array([each.split(",")[:2] for each in lane.attrib["shape"].split()], float)
        yield Lane(points @ (1, 1j), float(lane.attrib["width"]), float(lane.attrib["speed"]), True)
