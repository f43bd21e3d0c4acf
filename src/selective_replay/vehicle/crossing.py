"""The crossing state machine, for live and recorded drives. Its time is that of the odometry.

DRIVING -> WAITING -> CROSSING -> LEAVING -> DRIVING      a whole passage
                      CROSSING -> STOPPING -> WAITING     a `go` that is withdrawn
                      CROSSING -> STOPPING -> CROSSING    a false alarm in the junction
any -> COLLIDED -> DRIVING                                a collision, and its clearing
"""

import math
from collections import deque
from enum import Enum, auto

import numpy as np

from selective_replay.agent.encoders import PATH_DISTANCES
from selective_replay.maps.give_way import GiveWay, Planned
from selective_replay.perception.odometry import MAX_GAP, Odometry
from selective_replay.safety.shield import stopping_distance
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.passage import Passage, set_off_time

MAX_WAIT = 60.0
MAX_CROSSING = 30.0
LONGEST_GAP = 2.0
"""Seconds without odometry through which a commanded crossing is carried on."""
HYSTERESIS = 1.1
ROLL_BACK = 0.5
ENTRY = 4.0
"""Metres from where it set off, within which the vehicle is taken to be short of the junction."""
REQUEST_GRACE = 1.0
"""A planner may end its request this long before the vehicle is seen to set off."""
LONGEST_RAMP = 5.0
STOPPING_GRACE = 1.5


class Phase(Enum):
    DRIVING = auto()
    WAITING = auto()
    """At a junction: standing, creeping or rolling."""
    CROSSING = auto()
    LEAVING = auto()
    """Through, but more of the drive is still wanted for the passage."""
    STOPPING = auto()
    COLLIDED = auto()


class CrossingMachine:
    def __init__(self, vehicle: VehicleSettings) -> None:
        self._vehicle, self._sluggish = vehicle, vehicle.launch().sluggish
        self.creep_speed = min(vehicle.creep_speed, 0.75 * vehicle.launch().speed)
        self._give_way = GiveWay(vehicle, self.creep_speed) if vehicle.map else None
        self._plan(vehicle.crossing_length)
        self._log: deque[Odometry] = deque()
        """The odometry since the wait began. It is empty if any of that is missing."""
        self._requested_at = self._stops_by = -math.inf
        self.phase = Phase.DRIVING
        self.now: Odometry | None = None
        self.requested = self.commanded = False
        self.left_at = self.travelled = 0.0
        self._unfinished, self._advanced = False, 0.0
        """Whether a `go` was withdrawn at this junction, and how far earlier ones had got."""
        self.stops = 0

    @property
    def map_fault(self) -> str:
        return self._give_way.fault if self._give_way else ""

    @property
    def lanelet(self) -> int | None:
        return self._give_way.lanelet if self._give_way else None

    @property
    def is_commanded_crossing(self) -> bool:
        return self.phase is Phase.CROSSING and self.commanded

    @property
    def is_at_junction(self) -> bool:
        return self.phase is not Phase.COLLIDED and (
            self.phase is not Phase.DRIVING or self._unfinished
        )

    @property
    def is_braking_in_junction(self) -> bool:
        return self.phase is Phase.STOPPING and not self.can_stop_short()

    def can_stop_short(self, later: float = 0.0) -> bool:
        """Whether the vehicle can stop before the junction, after going on for some seconds."""
        assert self.now
        now, launch = max(0.0, self.now.speed), self._vehicle.launch()
        speed = max(now, min(launch.speed, now + launch.acceleration * later))
        metres = self._advanced + self.travelled + later * (now + speed) / 2
        return metres + stopping_distance(speed, self._vehicle.deceleration) <= ENTRY

    def update(
        self, now: Odometry, requested: bool, planned: Planned = lambda: None
    ) -> Passage | None:
        """Take the next odometry, and return a passage once whole. A map overrules `requested`."""
        left = self._give_way.metres_left(now, planned) if self._give_way else 0.0
        requested = bool(left) if self._give_way else requested
        last, passage = self.now or now, None
        elapsed = self._elapsed(last, now)
        if not now.follows or now.fault:
            passage = self._interrupt(elapsed)
        self.now, self.requested = now, requested
        self.travelled += elapsed * (now.speed + last.speed) / 2
        if self.phase is Phase.WAITING:
            self._wait(now)
        elif self.phase is Phase.CROSSING:
            self._cross(now)
        elif self.phase is Phase.LEAVING:
            passage = self._leave(now)
        stopped = abs(now.speed) <= self._vehicle.stop_speed or now.time > self._stops_by
        if self.phase is Phase.STOPPING and stopped:
            self.phase = Phase.DRIVING
        if self.phase is Phase.DRIVING:
            self._drive(now)
        if left and self.phase is Phase.WAITING:
            self._plan(left)
        if requested:
            self._requested_at = now.time
        return passage

    def go(self) -> None:
        assert self.now
        assert self.phase is Phase.WAITING
        self._set_off(self.now.time, commanded=True)

    def withdraw(self) -> None:
        """End a commanded crossing. If the vehicle does not stop, someone has taken over."""
        assert self.now
        braking = abs(self.now.speed) / self._vehicle.deceleration
        self.phase, self._stops_by = Phase.STOPPING, self.now.time + 2 * braking + STOPPING_GRACE
        self._unfinished = True

    def resume(self) -> None:
        """Take up a withdrawn crossing again. It is no longer one to learn from."""
        assert self.now
        self.phase, self.left_at = Phase.CROSSING, self.now.time
        self._log.clear()

    def collide(self) -> None:
        self.phase = Phase.COLLIDED

    def clear(self) -> None:
        if self.phase is Phase.COLLIDED:
            self.phase = Phase.DRIVING

    def finish(self) -> Passage | None:
        """End the drive. What was under way counts only if the vehicle got across."""
        whole, self.phase = self.phase is Phase.LEAVING and self._log, Phase.DRIVING
        self._unfinished = False
        if not whole:
            return None
        passage = Passage(self._log, self.left_at, self.commanded, self._vehicle, self.length)
        if not self._give_way:
            return passage
        # A person need not take the way that was planned, and a bag's plan is not read.
        driven = passage.footprints(np.arange(self.length + 1)).centre
        if not (found := self._give_way.crossed(driven)):
            return None
        passage.lanelet, passage.length = found[0], min(found[1], self.travelled)
        return passage

    def _plan(self, length: float) -> None:
        """Take the metres after which the vehicle is through, from where it sets off."""
        self.length, vehicle = length, self._vehicle
        self._wanted = max(length, PATH_DISTANCES[-1] + vehicle.length / 2 + 1)
        slowest = float(self._sluggish.times(np.array(self._wanted)))
        self.longest_crossing = max(MAX_CROSSING, 2 * slowest)
        # Counterfactuals with a declared launch may need more of the future than the person took.
        declared = vehicle.launch(self._sluggish).times(np.array(length))
        self._declared_seconds = float(declared) if vehicle.declares_launch else 0.0

    def _elapsed(self, last: Odometry, now: Odometry) -> float:
        """If the clock steps while the vehicle moves on smoothly, go by its positions."""
        elapsed, speed = now.time - last.time, min(last.speed, now.speed)
        metres = abs(now.position - last.position)
        if 0 <= elapsed <= LONGEST_GAP or not metres < speed * MAX_GAP:
            return elapsed
        self.left_at += elapsed - metres / speed
        self._stops_by += elapsed - metres / speed
        return metres / speed

    def _interrupt(self, elapsed: float) -> Passage | None:
        if self.phase is Phase.COLLIDED or (self.phase is Phase.STOPPING and elapsed > 0):
            return None
        if self.is_commanded_crossing and 0 < elapsed <= LONGEST_GAP:
            self._log.clear()  # To stop in the middle of the junction would be the greater danger.
            return None
        return self.finish()

    def _drive(self, now: Odometry) -> None:
        if abs(now.speed) > self.creep_speed:
            self._unfinished = False
        elif self.requested and not now.fault:
            self._advanced = max(0.0, self._advanced + self.travelled) if self._unfinished else 0.0
            self.phase, self._log, self.travelled = Phase.WAITING, deque([now]), 0.0
            self.stops += 1

    def _wait(self, now: Odometry) -> None:
        self._log.append(now)
        while now.time - self._log[0].time > MAX_WAIT:
            self._log.popleft()
        self.travelled = min(self.travelled, 0.0)  # Only reversing counts: it begins another wait.
        # Once the request has ended, only a launch that is under way is still this junction's.
        patience = REQUEST_GRACE if abs(now.speed) <= self._vehicle.stop_speed else LONGEST_RAMP
        if self.travelled < -ROLL_BACK or now.time - self._requested_at > patience:
            self.phase = Phase.DRIVING
        elif now.speed > HYSTERESIS * self.creep_speed:
            self._set_off(set_off_time(self._log), commanded=False)
            if self.left_at - self._requested_at > REQUEST_GRACE:
                self.phase = Phase.DRIVING

    def _set_off(self, time: float, commanded: bool) -> None:
        self.phase, self.left_at, self.commanded = Phase.CROSSING, time, commanded
        times, speeds = np.array([each[:2] for each in self._log if each.time >= time]).T
        self.travelled = float(np.diff(times) @ (speeds[1:] + speeds[:-1]) / 2)
        if self._give_way:
            self._plan(self.length + self.travelled)

    def _cross(self, now: Odometry) -> None:
        if self._log:
            self._log.append(now)
        overdue = now.time - self.left_at > self.longest_crossing
        if self.travelled >= self.length:
            self.phase, self._unfinished = Phase.LEAVING, False
        elif not self.commanded:
            if overdue or now.speed <= self.creep_speed:
                self.phase = Phase.DRIVING
        else:
            unwanted = (now.fault or not self.requested) and self.can_stop_short()
            if overdue or unwanted or self._is_held_back(now):
                self.withdraw()

    def _is_held_back(self, now: Odometry) -> bool:
        """Whether something else has stopped the vehicle, or lets it do no more than creep."""
        seconds, vehicle = now.time - self.left_at, self._vehicle
        least = min(self.creep_speed, self._sluggish.speed_after(seconds) / 2)
        if self.travelled > ROLL_BACK and now.speed <= vehicle.stop_speed:
            return True
        slow = now.speed <= max(vehicle.stop_speed, least)
        return self.travelled < -ROLL_BACK or (slow and seconds > vehicle.go_within)

    def _leave(self, now: Odometry) -> Passage | None:
        if self._log:
            self._log.append(now)
        seen = self.commanded or now.time - self.left_at >= self._declared_seconds
        done = (seen and self.travelled >= self._wanted) or now.speed <= self.creep_speed
        return self.finish() if done else None
