"""Following a vehicle on a map: which places to give way lie ahead of it, and how far."""

from collections.abc import Callable, Sequence

import numpy as np

from selective_replay.maps.road_map import YieldLine, read_map
from selective_replay.perception.odometry import Odometry
from selective_replay.scene.hidden import meeting
from selective_replay.scene.route import Route, even_steps
from selective_replay.scene.scene import nearest_on
from selective_replay.settings.sections import VehicleSettings

FRAME = "map"
IN_LANE, ON_THE_WAY, ASTRAY = 1.75, 2.0, 5.0
ALIGNED = np.cos(np.radians(50))

Planned = Callable[[], np.ndarray | None]
"""Gives the line that the vehicle means to follow, if that is known."""


class GiveWay:
    def __init__(self, vehicle: VehicleSettings) -> None:
        self._vehicle, self._map = vehicle, read_map(vehicle.map)
        self._edges: dict[int, float] = {}

    def fault(self, now: Odometry) -> str:
        """Return why the map is of no use here, if it is not."""
        if now.link[0] != FRAME:
            return f"vehicle.map needs odometry in the frame '{FRAME}', not '{now.link[0]}'"
        if not self._map.holds(now.position):
            return (
                f"the map {self._map.path.name} does not hold the vehicle's position: check "
                "vehicle.map, and the map_projector_info.yaml beside it"
            )
        return ""

    def lines_ahead(
        self, now: Odometry, span: tuple[float, float], planned: Planned
    ) -> list[YieldLine]:
        """Return those of the next stop line within a span of metres from the vehicle's nose.

        The span reaches back as far as a vehicle may wait in the junction, if that is further.
        Ways that part share a stop line. Without a plan, the vehicle may take any of them.
        """
        centre, found = self._centre(now), []
        for line in self._map.lines_near(centre):
            along, apart, heading = nearest_on(line.way, centre)
            ahead = line.stop - along - self._vehicle.length / 2
            in_lane = apart < IN_LANE and (now.heading / heading).real > ALIGNED
            if in_lane and min(span[0], -self.edge(line)) <= ahead < span[1]:
                found.append((ahead, line))
        if found and (path := planned()) is not None:
            found = [(ahead, line) for ahead, line in found if may_be_taken(line, path)]
        nearest = min((ahead for ahead, _ in found), default=0.0)
        return [line for ahead, line in found if ahead < nearest + ASTRAY]

    def distances(self, lines: Sequence[YieldLine], now: Odometry) -> tuple[float, float] | None:
        """Return the metres to the stop line and until it is through, or None if it is astray."""
        half, found = self._vehicle.length / 2, []
        for line in lines:
            along, apart, _ = nearest_on(line.way, self._centre(now))
            if apart <= ASTRAY:
                found.append((line.stop - along - half, line.exit - along + half))
        return (min(each[0] for each in found), max(each[1] for each in found)) if found else None

    def edge(self, line: YieldLine) -> float:
        """Return the metres from the stop line until the vehicle touches the first lane.

        Autoware waits 3 m short of there if the map has no line, however far in that is.
        """
        if id(line) not in self._edges:
            vehicle, length = self._vehicle, line.exit - line.stop
            centre = line.stop - vehicle.length / 2
            route = Route.along(line.way, centre + even_steps(0, length + 1), -vehicle.centre_ahead)
            route, size = route.after(centre), complex(vehicle.length, vehicle.width)
            lanes = [lane for lane in line.lanes if not lane.is_crosswalk] or line.lanes
            entries = (meeting(lane, route, size, length).entry for lane in lanes)
            self._edges[id(line)] = min((each for each in entries if each < np.inf), default=0.0)
        return self._edges[id(line)]

    def _centre(self, now: Odometry) -> complex:
        return now.position + self._vehicle.centre_ahead * now.heading


def is_taken(line: YieldLine, path: np.ndarray) -> bool:
    """Drivers cut corners, so only the way out must be kept to closely."""
    middle, end = (
        nearest_on(path, line.at(at))[1] for at in ((line.stop + line.exit) / 2, line.exit)
    )
    return middle < ASTRAY and end < ON_THE_WAY


def may_be_taken(line: YieldLine, path: np.ndarray) -> bool:
    """A path that ends on the way, before the way out, has not turned off."""
    along, apart, _ = nearest_on(line.way, path[-1])
    return (apart < ON_THE_WAY and along < line.exit) or is_taken(line, path)
