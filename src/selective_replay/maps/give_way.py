"""Following a vehicle on a map: whether it is at a place to give way, and how far it is across."""

from collections.abc import Callable

import numpy as np

from selective_replay.maps.road_map import YieldLine, read_map
from selective_replay.perception.odometry import Odometry
from selective_replay.safety.shield import stopping_distance
from selective_replay.scene.scene import MAX_CROSSING_LENGTH, nearest_on
from selective_replay.settings.sections import VehicleSettings

FRAME = "map"
BEFORE, AFTER = 5.0, 4.0
"""Metres from the stop line within which a vehicle's nose may begin to wait."""
SHORT = 1.5
"""One that rolls up begins only when it would stop this near, and is not held further back."""
IN_LANE, ON_THE_WAY, ASTRAY = 1.75, 2.0, 5.0
ALIGNED = np.cos(np.radians(50))

Planned = Callable[[], np.ndarray | None]
"""Gives the line that the vehicle means to follow, if that is known."""


class GiveWay:
    def __init__(self, vehicle: VehicleSettings, creep_speed: float) -> None:
        self._vehicle, self._creep_speed = vehicle, creep_speed
        self._map = read_map(vehicle.map)
        self._lines: list[YieldLine] = []
        """Those that it may be about to cross. Ways that part share a stop line."""
        self.fault = ""

    @property
    def lanelet(self) -> int | None:
        return self._lines[0].lanelet if self._lines else None

    def metres_left(self, now: Odometry, planned: Planned) -> float:
        """Return how far the vehicle must go until it is across, or 0 if it need not give way."""
        centre = now.position + self._vehicle.centre_ahead * now.heading
        self.fault = self._fault(now)
        if self.fault or not now.follows:
            self._lines = []
            return 0.0
        near = self._map.lines_near(centre)
        if near and abs(now.speed) <= self._creep_speed:
            held = {id(line) for line in self._lines}
            lines = [e for e in near if id(e) in held or self._begins(e, centre, now)]
            if (path := planned() if lines else None) is not None:
                lines = [line for line in lines if _is_taken(line, path)]
            self._lines = lines
        left = [self._left(line, centre) for line in self._lines]
        self._lines = [line for line, metres in zip(self._lines, left, strict=True) if metres]
        return max(left, default=0.0)

    def crossed(self, driven: np.ndarray) -> tuple[int, float] | None:
        """Return the lanelet and length of a crossing, from where it set off, if it gave way."""
        for line in self._map.lines_near(driven[0]):
            along, apart, _ = nearest_on(line.way, driven[0])
            left = self._left(line, driven[0])
            if left and apart < ON_THE_WAY and along < line.exit and _is_taken(line, driven):
                return line.lanelet, left
        return None

    def _fault(self, now: Odometry) -> str:
        if now.link[0] != FRAME:
            return f"vehicle.map needs odometry in the frame '{FRAME}', not '{now.link[0]}'"
        if not self._map.holds(now.position):
            return (
                f"the map {self._map.path.name} does not hold the vehicle's position: check "
                "vehicle.map, and the map_projector_info.yaml beside it"
            )
        return ""

    def _begins(self, line: YieldLine, centre: complex, now: Odometry) -> bool:
        along, apart, heading = nearest_on(line.way, centre)
        ahead, speed = line.stop - along - self._vehicle.length / 2, abs(now.speed)
        rolling = SHORT + stopping_distance(speed, self._vehicle.deceleration)
        reach = BEFORE if speed <= self._vehicle.stop_speed else min(BEFORE, rolling)
        in_lane = apart < IN_LANE and (now.heading / heading).real > ALIGNED
        return in_lane and -AFTER <= ahead <= reach

    def _left(self, line: YieldLine, centre: complex) -> float:
        along, apart, _ = nearest_on(line.way, centre)
        half = self._vehicle.length / 2
        if apart > ASTRAY or line.stop - along - half > BEFORE + 1:
            return 0.0
        return float(np.clip(line.exit + half - along, 0, MAX_CROSSING_LENGTH))


def _is_taken(line: YieldLine, path: np.ndarray) -> bool:
    """Drivers cut corners, so only the way out must be kept to closely."""
    middle, end = (
        nearest_on(path, line.at(at))[1] for at in ((line.stop + line.exit) / 2, line.exit)
    )
    return middle < ASTRAY and end < ON_THE_WAY
