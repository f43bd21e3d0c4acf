"""A side road in SUMO, with a signal and then a main road to give way to, and its Lanelet2 map."""

from pathlib import Path

import numpy as np
import sumolib

from selective_replay.worlds.sumo.netconvert import netconvert

from studies.drive_bags import MAP_SHIFT, MAP_TURN
from studies.rigs.autoware_stand_in import LENGTH, WIDTH
from studies.rigs.lanelet_maps import MapWriter

SPEED_LIMIT, RATE = 11.0, 0.1
"""On the main road, in m/s, and vehicles a second from each side."""
EXITS = {"straight": "JN", "left": "JW", "right": "JE"}
NODES = {"S": -110j, "T": -55j, "J": 0j, "N": 90j, "W": -260, "E": 260, "A": -30 - 55j}
EDGES = "ST", "TJ", "JN", "WJ", "JE", "EJ", "JW", "AT"
# The main road's drivers do not brake for a vehicle that is in the junction.
ROUTES = f"""<routes>
  <vType id="main" speedDev="0.1" jmIgnoreFoeProb="1" jmIgnoreFoeSpeed="100"
         jmIgnoreJunctionFoeProb="1"/>
  <vType id="ego" length="{LENGTH}" width="{WIDTH}" speedDev="0"/>
  {"".join(f'<route id="{turn}" edges="ST TJ {edge}"/>' for turn, edge in EXITS.items())}
  {"".join(f'<route id="{turn}_near" edges="TJ {edge}"/>' for turn, edge in EXITS.items())}
  <route id="from_west" edges="WJ JE"/>
  <flow id="west" type="main" from="WJ" to="JE" end="1e6" period="exp({RATE})" departSpeed="max"/>
  <flow id="east" type="main" from="EJ" to="JW" end="1e6" period="exp({RATE})" departSpeed="max"/>
</routes>"""


class Town:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.network, self.routes = folder / "town.net.xml", folder / "town.rou.xml"
        self.map = folder / "lanelet2_map.osm"
        if not self.map.exists():
            _build(folder)
        self._net = sumolib.net.readNet(str(self.network), withInternal=True)
        if not self.map.exists():
            self._write_map()

    def lane(self, edge: str) -> np.ndarray:
        return np.array(self._net.getLane(f"{edge}_0").getShape()) @ (1, 1j)

    def link(self, start: str, end: str) -> np.ndarray:
        """Return the line through the junction between two edges."""
        parts, edge, target = [], self._net.getEdge(start), self._net.getEdge(end)
        while via := edge.getConnections(target)[0].getViaLaneID():
            lane = self._net.getLane(via)
            parts.append(np.array(lane.getShape())[bool(parts) :] @ (1, 1j))
            edge = lane.getEdge()
        return np.concatenate(parts)

    def way(self, turn: str) -> np.ndarray:
        parts = self.lane("ST"), self.lane("TJ"), self.link("TJ", EXITS[turn])[1:-1]
        return np.concatenate((*parts, self.lane(EXITS[turn])))

    def _write_map(self) -> None:
        writer = MapWriter(MAP_TURN, MAP_SHIFT)
        for edge in EDGES:
            writer.lanelet(self.lane(edge))

        def across(start: str, end: str, turn: str = "straight") -> int:
            return writer.lanelet(self.link(start, end), turn_direction=turn)

        def stop_line(edge: str) -> np.ndarray:
            return self.lane(edge)[-1] + np.array([-1.6, 1.6]) - 0.5j

        main = [across("WJ", "JE"), across("EJ", "JW")]
        own = [across("TJ", edge, turn) for turn, edge in EXITS.items()]
        writer.rule("right_of_way", own + main, stop_line("TJ"), yield_=own, right_of_way=main)
        # As in Autoware's maps, a lanelet with a signal may have a rule to yield too.
        signalled, other = across("ST", "TJ"), across("AT", "TJ", "left")
        writer.rule("traffic_light", [signalled], stop_line("ST"))
        writer.rule("right_of_way", [other], yield_=[signalled], right_of_way=[other])
        writer.write(self.map)


def _build(folder: Path) -> None:
    kinds = {"T": "traffic_light"}
    nodes = (
        f'<node id="{name}" x="{at.real}" y="{at.imag}" type="{kinds.get(name, "priority")}"/>'
        for name, at in NODES.items()
    )
    edges = (
        f'<edge id="{name}" from="{name[0]}" to="{name[1]}" speed="{SPEED_LIMIT}" '
        f'priority="{1 + bool({"W", "E"} & set(name))}"/>'
        for name in EDGES
    )
    (folder / "town.nod.xml").write_text(f"<nodes>{''.join(nodes)}</nodes>")
    (folder / "town.edg.xml").write_text(f"<edges>{''.join(edges)}</edges>")
    (folder / "town.rou.xml").write_text(ROUTES)
    options = "--no-turnarounds", "--default.junctions.radius=6"
    netconvert(folder, "-n", "town.nod.xml", "-e", "town.edg.xml", "-o", "town.net.xml", *options)
