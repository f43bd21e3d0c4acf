"""The state machine of a crossing, for simulation, recordings and the vehicle. It does no I/O.

DRIVING -> APPROACHING -> WAITING -> CROSSING -> LEAVING      a stop at the line, and the crossing
           APPROACHING ------------> CROSSING                 the way was clear
any -> COLLIDED
"""

import math
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from selective_replay.crossing.actions import BRAKE, CREEP, GO, STEP_SECONDS, WAIT_STEPS, Decision
from selective_replay.crossing.motion import Limits
from selective_replay.scene.lanes import Lane
from selective_replay.scene.scene import Scene

AT_THE_LINE = 5.0
"""Metres before the stop line within which a vehicle that stands waits where it is."""
STANDING_SPEED = 0.1
COMFORTABLE = 0.85
"""The part of its deceleration with which it plans to stop at the line. The rest is a reserve."""
SHORT_OF_THE_LINE = 0.1
STOP_SIGN = "it must stop at the stop sign"
NO_DECISION = "there is no decision yet"


class Phase(Enum):
    DRIVING = auto()
    """Not at a place to give way."""
    APPROACHING = auto()
    WAITING = auto()
    CROSSING = auto()
    """Told to go, or beyond the stop line."""
    LEAVING = auto()
    """Through."""
    COLLIDED = auto()


class Place(NamedTuple):
    """A place to give way, as it lies before the vehicle now."""

    stop_line: float
    """Metres until the nose is at the stop line. It is negative beyond the line."""
    through: float
    """Metres until the vehicle is through."""
    speed_limit: float = math.inf
    """The most that the route allows over the next step, as in a curve."""
    must_stop: bool = False
    lanes: tuple[Lane, ...] = ()


class Command(NamedTuple):
    speed: float | None
    """None leaves the vehicle to itself."""
    action: int = BRAKE
    reason: str = ""
    """Why it is held back."""
    cause: int | None = None
    """The id of the object for which it is held back."""


class Crossing:
    """It is told where the vehicle is and what the driver has decided, and gives the command."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.phase = Phase.DRIVING
        self.place: Place | None = None
        self.time = self.speed = self._acceleration = 0.0
        self._decision = Decision(BRAKE, reason=NO_DECISION)
        self._stop_at = -math.inf
        """Where a brake is to end at the latest, as the metres that are then left to the line."""
        self._due_at = self._went_at = -math.inf
        self._has_stopped = False

    @property
    def going(self) -> bool:
        return self._decision.action == GO and not self._owes_a_stop

    @property
    def wants_decision(self) -> bool:
        """False during one of the paper's longer waits, and during a `go` that is final."""
        if self.going and not self._decision.revocable:
            return False
        under_way = self.phase in (Phase.APPROACHING, Phase.WAITING, Phase.CROSSING)
        return under_way and self.time >= self._due_at - 1e-6

    def update(self, time: float, speed: float, place: Place | None) -> None:
        if self.place and time > self.time:
            self._acceleration = (speed - self.speed) / (time - self.time)
        self.time, self.speed, self.place = time, speed, place
        if place and speed < STANDING_SPEED and place.stop_line < AT_THE_LINE:
            self._has_stopped = True
        self._set_phase()

    def follow(self, decision: Decision) -> None:
        """Take the driver's decision for the present scene."""
        assert self.place
        if self._owes_a_stop and decision.action in (GO, CREEP):
            decision = decision._replace(action=BRAKE, reason=STOP_SIGN)
        if decision.action == GO and not self.going:
            self._went_at = self.time
        self._decision, self._stop_at = decision, self.place.stop_line - decision.stop_within
        steps = WAIT_STEPS[decision.action] if decision.action not in (GO, CREEP) else 1
        self._due_at = self.time + steps * STEP_SECONDS
        self._set_phase()

    def collide(self) -> None:
        self.phase = Phase.COLLIDED

    @property
    def command(self) -> Command:
        decision, place = self._decision, self.place
        if self.phase is Phase.COLLIDED:
            return Command(0.0, reason="it is held after a collision")
        if place is None or self.phase in (Phase.DRIVING, Phase.LEAVING):
            return Command(None, GO)
        most = min(self._limits.speed, place.speed_limit)
        if self.going:
            return Command(most, GO)
        speed = self._limits.creep_speed if decision.action == CREEP else self._rolling_up(place)
        return Command(min(most, speed), decision.action, decision.reason, decision.cause)

    def completed(self, scene: Scene) -> Scene:
        """Return the scene with where the vehicle is in its crossing, and how it would move."""
        assert self.place
        going_for = self.time - self._went_at if self.going else 0.0
        return replace(
            scene,
            crossing_length=max(self.place.through, 0.01),
            stop_line=self.place.stop_line,
            going=self.going,
            closed_loop=True,
            launches=scene.launches or (self._limits.launch(self._acceleration, going_for),),
            braking=self._limits.braking(self.speed, self._acceleration),
            lanes=self.place.lanes,
        )

    @property
    def _owes_a_stop(self) -> bool:
        place = self.place
        return bool(place and place.must_stop and not self._has_stopped and place.stop_line > -1)

    def _set_phase(self) -> None:
        place = self.place
        if self.phase is Phase.COLLIDED:
            return
        if place is None:
            self.phase = Phase.DRIVING
        elif place.through <= 0:
            self.phase = Phase.LEAVING
        elif self.going or place.stop_line < -SHORT_OF_THE_LINE:
            self.phase = Phase.CROSSING
        elif self.speed < STANDING_SPEED and place.stop_line < AT_THE_LINE:
            self.phase = Phase.WAITING
        else:
            self.phase = Phase.APPROACHING

    def _rolling_up(self, place: Place) -> float:
        """Return the highest speed from which the vehicle can still stop where it is to."""
        if self.phase is Phase.WAITING:
            return 0.0
        limits = self._limits
        lag = limits.braking(self.speed, self._acceleration).delay * self.speed
        room = place.stop_line - max(self._stop_at, SHORT_OF_THE_LINE) - lag
        if room < 0.05:
            return 0.0
        gentle = COMFORTABLE * limits.deceleration
        return math.sqrt((gentle * STEP_SECONDS) ** 2 + 2 * gentle * room) - gentle * STEP_SECONDS
