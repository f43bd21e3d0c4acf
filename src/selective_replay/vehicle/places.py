"""Finding the place at which a real vehicle is to give way, from a map or from a request."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from selective_replay.crossing.actions import CREEP
from selective_replay.crossing.compliance import RealVehicle
from selective_replay.crossing.machine import AT_THE_LINE, ENTRY, Crossing, Place, room_to_stop
from selective_replay.crossing.motion import Limits
from selective_replay.maps.give_way import GiveWay, Planned, may_be_taken
from selective_replay.maps.road_map import YieldLine
from selective_replay.perception.odometry import Odometry
from selective_replay.scene.route import Route
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.launches import LONGEST_RAMP, set_off

APPROACH_METRES = 45.0
LOOK_SECONDS = 0.09
"""How often the map is consulted. In between, the odometry says how far the vehicle has come."""
REQUEST_GRACE = 1.0
"""A planner may end its request this long before the vehicle is seen to set off."""


@dataclass
class Site:
    """A place to give way. Its distances are readings of the odometry's `travelled`."""

    line: float
    exit: float
    entry: float
    yield_lines: list[YieldLine] = field(default_factory=list)
    """The ways across that the vehicle may take, where there is a map."""
    requested: bool = True
    is_known: bool = True
    """False if the odometry begins too late to tell where the request did."""
    overshoot: float = 0.0
    """Metres from the map's stop line to `line`, for a vehicle that waited beyond the former."""
    planned: np.ndarray | None = field(default=None, compare=False)
    """Distances in one row, and in another the most that the vehicle was to drive there."""

    def plan(self, route: Route, travelled: float) -> None:
        ahead = np.array((travelled + route.distance, route.speed))
        known = ahead if self.planned is None else self.planned
        self.planned = np.hstack((known[:, known[0] < ahead[0, 0]], ahead))

    def place(self, travelled: float) -> Place:
        lines = self.yield_lines
        lanes = {id(lane): lane for line in lines for lane in line.lanes}
        return Place(
            self.line - travelled,
            self.exit - travelled,
            must_stop=any(line.must_stop for line in lines),
            lanes=tuple(lanes.values()),
            entry=self.entry - self.line,
            requested=self.requested,
        )


class MappedPlaces:
    """The approach begins well before a stop line of the map.

    A vehicle that is slow far from the line is in a queue or at a light, and is left to itself.
    """

    def __init__(self, vehicle: VehicleSettings, real: RealVehicle, limits: Limits) -> None:
        self._give_way, self._real, self._limits = GiveWay(vehicle), real, limits
        self._looked_at, self._overshoot = -math.inf, 0.0
        self.fault = ""

    def find(
        self, site: Site | None, now: Odometry, crossing: Crossing, planned: Planned
    ) -> Site | None:
        """Return the site of the pass that is under way, brought up to date, or of a new one."""
        if now.follows and now.clock - self._looked_at < LOOK_SECONDS:
            return site
        self._looked_at, self.fault = now.clock, self._give_way.fault(now)
        if self.fault:
            return site
        if site is None:
            reach = self._reach(now, self._real.waiting_speed)
            lines = self._give_way.lines_ahead(now, (-ENTRY, reach), planned)
            self._overshoot = 0.0
            return self._placed(Site(0, 0, 0, lines), now, crossing) if lines else None
        if now.fault:
            return site
        if crossing.can_stop_short:
            if (path := planned()) is not None:
                site.yield_lines = [e for e in site.yield_lines if may_be_taken(e, path)]
            return self._placed(site, now, crossing)
        # In the junction, a position that is corrected may prolong the crossing but not end it.
        if found := self._give_way.distances(site.yield_lines, now):
            site.exit = max(site.exit, now.travelled + found[1])
        return site

    def _reach(self, now: Odometry, slow: float) -> float:
        near = max(AT_THE_LINE, room_to_stop(self._limits, max(0.0, now.speed)))
        return max(near, APPROACH_METRES) if now.speed > slow else near

    def _placed(self, site: Site, now: Odometry, crossing: Crossing) -> Site | None:
        if not (found := self._give_way.distances(site.yield_lines, now)):
            return None
        ahead, through = found
        moving = now.speed > self._real.standing_speed
        if ahead >= self._reach(now, self._real.waiting_speed / 2) + moving:
            return None
        edge = min(map(self._give_way.edge, site.yield_lines))
        entry, is_clear = max(ENTRY, edge), -ahead < edge and crossing.decision.action != CREEP
        # It waits where it is, if that is past the line. So does one that its own planner stops.
        if not moving and (is_clear or not crossing.has_set_off):
            self._overshoot = min(max(0.0, -ahead), entry)
        site.line, site.exit = now.travelled + ahead + self._overshoot, now.travelled + through
        site.entry, site.overshoot = now.travelled + ahead + entry, self._overshoot
        return site


class RequestedPlaces:
    """Without a map, the stop line is where the vehicle waits.

    While it still rolls, the line is taken to be as near as it can comfortably stop.
    """

    fault = ""

    def __init__(self, vehicle: VehicleSettings, real: RealVehicle, limits: Limits) -> None:
        self._length, self._real, self._limits = vehicle.crossing_length, real, limits
        self._requested_at, self._is_new, self._is_waiting = -math.inf, True, False

    def find(
        self,
        site: Site | None,
        now: Odometry,
        crossing: Crossing,
        request: bool | None,
        log: Sequence[Odometry],
    ) -> Site | None:
        """`request` is None if nobody makes any, so that every stop may be at a junction."""
        requested = request is not False
        self._is_new |= not requested
        if requested:
            self._requested_at = now.clock
        if site is None:
            slow = abs(now.speed) <= self._real.waiting_speed
            if not (requested and (slow or (request and self._is_new))):
                return None
            self._is_waiting, rolls = slow, now.speed > self._real.standing_speed
            site = Site(0, 0, 0, is_known=slow or now.clock > REQUEST_GRACE)
            self._anchor(site, now.travelled + rolls * room_to_stop(self._limits, now.speed))
        self._is_new, site.requested = False, requested
        if not crossing.is_ours:
            return self._follow_a_person(site, now, log)
        self._is_waiting = False
        first_stand = not crossing.has_stopped and now.travelled < site.entry
        if abs(now.speed) <= self._real.standing_speed and (
            first_stand or not crossing.has_set_off
        ):
            self._anchor(site, now.travelled)
        return site

    def _follow_a_person(self, site: Site, now: Odometry, log: Sequence[Odometry]) -> Site | None:
        """A person may creep up for any distance, so the line is where they set off from."""
        real, unrequested_for = self._real, now.clock - self._requested_at
        if now.speed <= real.waiting_speed and (site.requested or now.travelled < site.entry):
            self._is_waiting = True
        if not self._is_waiting:
            return None if unrequested_for > REQUEST_GRACE and now.travelled < site.line else site
        if now.speed > real.set_off_speed and log and now.follows:
            time, travelled = set_off([*log, now])
            self._is_waiting = False
            self._anchor(site, travelled)
            return site if unrequested_for - (now.time - time) <= REQUEST_GRACE else None
        self._anchor(site, now.travelled)
        # Once the request has ended, only a launch that is under way is still this junction's.
        patience = REQUEST_GRACE if abs(now.speed) <= real.standing_speed else LONGEST_RAMP
        return site if unrequested_for <= patience else None

    def _anchor(self, site: Site, line: float) -> None:
        site.line, site.entry, site.exit = line, line + ENTRY, line + self._length
