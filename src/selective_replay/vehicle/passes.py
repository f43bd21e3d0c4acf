"""Taking odometry through `Crossing`, live or from a bag, and logging each pass."""

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from selective_replay.agent.encoders import PATH_DISTANCES
from selective_replay.crossing.actions import Decision, Result
from selective_replay.crossing.compliance import RealVehicle
from selective_replay.crossing.machine import AT_THE_LINE, Crossing, Phase
from selective_replay.crossing.motion import Limits
from selective_replay.maps.give_way import Planned
from selective_replay.perception.odometry import Odometry
from selective_replay.scene.route import Route
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.places import MappedPlaces, RequestedPlaces, Site

CYCLE_SECONDS = 0.1
"""How often a live vehicle asks for a decision. A command may be that much later than its cause."""
MAX_WAIT = 60.0
MAX_LOG_SECONDS = 180.0
ROLL_BACK, ROLLING_SPEED = 0.5, 2.0
RUN_ON = 1.0
"""Seconds by which a log outlasts a launch from the line, at the least."""
LONGEST_GAP = 2.0
"""Seconds without odometry after which a person may be anywhere."""
DRIVE_ENDED = "the drive ended before the vehicle was through"
PLACE_LEFT = "the vehicle left the place, or its request ended, before it was through"
COLLISION_FOLLOWED = "a collision came right after it"


@dataclass(eq=False)
class Pass:
    """The log of one pass of a place to give way, since the last break in the odometry."""

    site: Site
    odometry: deque[Odometry] = field(default_factory=deque)
    decisions: deque[Decision | None] = field(default_factory=deque)
    """What was being carried out up to each odometry. None where the vehicle was not ours."""
    result: Result = Result.ONGOING
    commanded: bool = False
    """Whether it was we who brought it to its end, and not a person."""
    onward: Route | None = None
    """The rest of the planned way, if the vehicle did not get through."""
    id: str = ""
    """The same for all parts of a long wait."""
    is_at_a_junction: bool = False
    """Whether a map or a request says so. Without either, any stop may be at one."""
    follows_a_wait: bool = False
    """Whether an earlier part has timed out."""
    forgotten_wait: float = 0.0
    """Seconds of waiting that are too old for the log."""
    cut_short: str = ""
    """Why it is only reported, and not learned from."""
    unheard: bool = False
    """Whether the vehicle moved while our commands could not reach it."""

    def add(self, now: Odometry, decision: Decision | None) -> None:
        log = self.odometry
        reversed_ = log and now.speed < 0 and now.travelled < log[0].travelled - ROLL_BACK
        if not now.follows or now.fault or reversed_:
            log.clear()
            self.decisions.clear()
        log.append(now)
        self.decisions.append(decision)
        longest = MAX_WAIT if now.travelled < self.site.line + ROLL_BACK else MAX_LOG_SECONDS
        while now.time - log[0].time > longest:
            self.forgotten_wait += (log[1].time - log[0].time) * (log[0].speed < ROLLING_SPEED)
            log.popleft()
            self.decisions.popleft()

    @property
    def is_whole(self) -> bool:
        """Whether the log holds all that happened from the stop line on."""
        first = self.odometry[0]
        from_the_line = first.travelled < self.site.line + ROLL_BACK
        return self.site.is_known and from_the_line and not first.fault


class Drive:
    def __init__(self, vehicle: VehicleSettings, commanded: bool) -> None:
        self._vehicle, self._real = vehicle, RealVehicle.of(vehicle, commanded)
        limits = Limits.of(vehicle, vehicle.launch())
        limits = limits._replace(delay=limits.delay + CYCLE_SECONDS)
        self.crossing = Crossing(limits, self._real)
        self._places = (MappedPlaces if vehicle.map else RequestedPlaces)(
            vehicle, self._real, limits
        )
        self.now: Odometry | None = None
        self.current: Pass | None = None
        self.leaving: list[Pass] = []
        """Those that are through, but need more of the drive for their counterfactuals."""
        self.ended: deque[Pass] = deque()
        """For the caller to take."""
        self.stops = 0
        self.speed_limit = float("inf")
        """What the curve of the planned way allows here. Only a live vehicle knows that way."""
        self.caution = float("inf")
        self.is_heard = True
        """Whether our commands reach the vehicle."""

    @property
    def is_ours(self) -> bool:
        unheard = not self.is_heard or (self.current and self.current.unheard)
        return self.crossing.is_ours and not unheard

    @property
    def map_fault(self) -> str:
        return self._places.fault

    @property
    def lanelet(self) -> int | None:
        lines = self.current.site.yield_lines if self.current else ()
        return lines[0].lanelet if lines else None

    def update(
        self, now: Odometry, request: bool | None, planned: Planned = lambda: None
    ) -> Pass | None:
        """Return a pass at the moment that it is through. A map overrules `request`."""
        crossing, last, self.now = self.crossing, self.now or now, now
        self._follow_those_that_leave(now)
        if crossing.phase is Phase.LEAVING or (
            not crossing.is_ours and abs(now.time - last.time) > LONGEST_GAP
        ):
            self._leave_the_place(now)
        site = None if crossing.phase is Phase.COLLIDED else self._find(now, request, planned)
        if site is None:
            self._leave_the_place(now)
            return None
        if self.current is None:
            name, told = f"{now.time:.3f},{now.position:.2f}", bool(site.yield_lines or request)
            self.current = Pass(site, id=name, is_at_a_junction=told)
            self.stops += 1
        current = self.current
        current.unheard |= not (self.is_heard or crossing.stands)
        current.add(now, crossing.decision if self.is_ours else None)
        place = site.place(now.travelled)._replace(
            speed_limit=self.speed_limit, caution=self.caution
        )
        crossing.update(now.clock, max(0.0, now.speed), place)
        if place.through > 0:
            return None
        current.result, current.commanded = (
            Result.SUCCESS,
            self.is_ours and crossing.has_set_off,
        )
        self.leaving.append(current)
        self.current = None
        return current

    def cut(self, result: Result, onward: Route | None) -> Pass | None:
        """Return the log so far as a pass that did not get through, and go on with a new log."""
        if not (current := self.current):
            return None
        current.result, current.commanded, current.onward = result, self.is_ours, onward
        self.ended.append(current)
        self.current = Pass(
            current.site,
            id=current.id,
            is_at_a_junction=current.is_at_a_junction,
            follows_a_wait=True,
        )
        self.current.add(current.odometry[-1], current.decisions[-1])
        current.site = replace(current.site)
        return current

    def abandon(self) -> None:
        """After a collision, learn nothing from the passes that have not ended."""
        for each in self.leaving:
            each.cut_short = COLLISION_FOLLOWED
        self.ended += self.leaving
        self.leaving, self.current = [], None

    def finish(self) -> None:
        """End the drive. What was under way is learned from only if the vehicle got across."""
        self.ended += self.leaving
        self.leaving = []
        self._give_up(DRIVE_ENDED)

    def _give_up(self, why: str) -> None:
        """A pass that ends far from its line was none: the vehicle is in a queue, or turned off."""
        is_ours, current, self.current = self.is_ours, self.current, None
        if not (current and current.is_at_a_junction):
            return
        if current.odometry[-1].travelled > current.site.line - AT_THE_LINE:
            current.cut_short, current.commanded = why, is_ours
            self.ended.append(current)

    def _find(self, now: Odometry, request: bool | None, planned: Planned) -> Site | None:
        current = self.current
        site, log = (current.site, current.odometry) if current else (None, ())
        if isinstance(self._places, MappedPlaces):
            return self._places.find(site, now, self.crossing, planned)
        return self._places.find(site, now, self.crossing, request, log)

    def _leave_the_place(self, now: Odometry) -> None:
        self._give_up(PLACE_LEFT)
        self.speed_limit = self.caution = float("inf")
        self.crossing.update(now.clock, max(0.0, now.speed), None)

    def _follow_those_that_leave(self, now: Odometry) -> None:
        for each in list(self.leaving):
            if unbroken := now.follows and not now.fault:
                each.add(now, each.decisions[-1])
            if not unbroken or now.speed <= self._real.waiting_speed or self._has_seen_enough(each):
                self.leaving.remove(each)
                self.ended.append(each)

    def _has_seen_enough(self, passed: Pass) -> bool:
        """The encoders look some way ahead, and a declared launch may be slower than a person."""
        vehicle, site, now = self._vehicle, passed.site, passed.odometry[-1]
        if now.travelled < site.line + PATH_DISTANCES[-1] + vehicle.length / 2 + 1:
            return False
        log, launch = passed.odometry, vehicle.launch()
        left = next((each for each in reversed(log) if each.travelled <= site.line), log[0])
        if vehicle.declares_launch:
            launch = vehicle.launch(launch.sluggish)
        return now.time - left.time >= launch.times(np.array(site.exit - site.line)) + RUN_ON
