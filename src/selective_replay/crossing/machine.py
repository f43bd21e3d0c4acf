"""The state machine of a crossing, for simulation, recordings and the vehicle. It does no I/O.

DRIVING -> APPROACHING -> WAITING -> CROSSING -> LEAVING      a stop at the line, and the crossing
           APPROACHING ------------> CROSSING                 the way was clear
any -> COLLIDED -> DRIVING                                    a collision, and its clearing
"""

import math
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from selective_replay.crossing.actions import BRAKE, CREEP, GO, STEP_SECONDS, WAIT_STEPS, Decision
from selective_replay.crossing.compliance import Compliance, RealVehicle
from selective_replay.crossing.motion import PULLING_UP_SPEED, Limits
from selective_replay.scene.lanes import Lane
from selective_replay.scene.scene import MAX_CROSSING_LENGTH, Scene

AT_THE_LINE = 5.0
"""Metres before the stop line within which a vehicle that stands waits where it is."""
ENTRY = 4.0
"""Metres beyond the stop line within which a vehicle is usually still short of the junction."""
STANDING_SPEED = 0.1
COMFORTABLE = 0.85
"""The part of its deceleration with which it plans to stop at the line. The rest is a reserve."""
SHORT_OF_THE_LINE = 0.1
PATIENCE = 0.5
"""Seconds for which a real vehicle does without a decision that is due, or without odometry."""
LONGEST_SILENCE = 2.0
"""Seconds without odometry after which no speed is commanded any more."""
SMOOTHING_SECONDS = 0.2
"""A measured speed is too noisy to give an acceleration from one message to the next."""

STOP_SIGN = "it must stop at the stop sign"
NO_DECISION = "there is no decision yet"
DECISIONS_MISSING = "no decision has come in time"
NO_ODOMETRY = "there is no odometry"
NOT_REQUESTED = "the request has ended"
HELD_BACK = "something else holds the vehicle back"
TAKEN_OVER = "a person is driving"
NO_REASON = "the driver chose not to go"
COLLISION = "it is held after a collision"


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
    entry: float = ENTRY
    """Metres from the stop line to where the junction begins."""
    requested: bool = True
    """False once the planner no longer says that the vehicle is to give way here."""
    caution: float = math.inf
    """The most that we allow even during a `go`, as beside someone who stands at a crosswalk."""


class Command(NamedTuple):
    speed: float | None
    """None leaves the vehicle to itself."""
    action: int = BRAKE
    reason: str = ""
    """Why it is held back."""
    cause: int | None = None
    """The id of the object for which it is held back."""
    limit: float = math.inf
    """For a vehicle that chooses its own speed: the most that it may drive."""


class Crossing:
    """It is told where the vehicle is and what the driver has decided, and gives the command.

    A real vehicle may lack decisions or odometry. It then brakes if it can still stop short of the
    junction, and otherwise carries on as it was last told.
    """

    def __init__(self, limits: Limits, real: RealVehicle | None = None) -> None:
        self._limits, self._real = limits, real
        self.phase = Phase.DRIVING
        self.place: Place | None = None
        self.time = self.speed = self._acceleration = self._silence = 0.0
        self._begin_pass()

    @property
    def going(self) -> bool:
        return self.decision.action == GO and not self._owes_a_stop

    @property
    def going_for(self) -> float:
        return self.time - self._went_at if self.going else 0.0

    @property
    def stands(self) -> bool:
        return (
            self.speed <= self._real.standing_speed if self._real else self.speed < STANDING_SPEED
        )

    @property
    def is_under_way(self) -> bool:
        return self.phase in (Phase.APPROACHING, Phase.WAITING, Phase.CROSSING)

    @property
    def is_ours(self) -> bool:
        """False while the vehicle is left to a person, or to a planner whose request has ended."""
        return not (self._taken_over or self._released)

    @property
    def wants_decision(self) -> bool:
        """False during one of the paper's longer waits, and during a `go` that is final."""
        if self.going and not self.decision.revocable:
            return False
        return self.is_under_way and self.time >= self._due_at - 1e-6

    @property
    def can_stop_short(self) -> bool:
        """Whether braking now would end before the junction begins."""
        if not (place := self.place):
            return True
        speed = self.speed
        if self.going:  # It has gone on speeding up since the last odometry.
            gained = self._limits.acceleration * self._silence
            speed = max(speed, min(self._limits.speed, speed + gained))
        unseen = self._silence * (self.speed + speed) / 2
        braking = self._limits.braking(speed, self._acceleration).distance(speed)
        return unseen + braking <= place.stop_line + place.entry

    @property
    def held_for(self) -> float:
        """Seconds for which the vehicle has been held for its present cause."""
        return self.time + self._silence - self._held_since if self._held_by is not None else 0.0

    def update(self, time: float, speed: float, place: Place | None) -> None:
        """A `place` of None ends a pass. Time must not step back."""
        if self.place and (elapsed := time - self.time) > 0:
            weight = min(1.0, elapsed / SMOOTHING_SECONDS) if self._real else 1.0
            measured = (speed - self.speed) / elapsed
            self._acceleration = (1 - weight) * self._acceleration + weight * measured
        if self.place and not place:
            self._begin_pass()
        self.time, self.speed, self.place, self._silence = time, speed, place, 0.0
        if place and self.stands and place.stop_line < AT_THE_LINE:
            self.has_stopped = True
        self._set_phase()
        if self._real and place and self.is_under_way:
            self._supervise(self._real, place)

    def follow(self, decision: Decision) -> None:
        """Take the driver's decision for the present scene."""
        assert self.place
        if self._real and decision.faulty:
            self.do_without(decision.reason)
            return
        self._due_at = self._due_after(decision)
        self._expires_at = max(self.time, self._due_at) + PATIENCE
        if not self.is_ours:
            return
        if decision.action in (GO, CREEP):
            if self._owes_a_stop:
                decision = decision._replace(action=BRAKE, reason=STOP_SIGN)
            elif not self.place.requested and self.can_stop_short:
                decision = decision._replace(action=BRAKE, reason=NOT_REQUESTED)
        self._carry_out(decision)

    def do_without(self, reason: str) -> None:
        """Nobody can judge the scene. To stop in the junction would be the greater danger."""
        if self.is_under_way and self.is_ours and (self.can_stop_short or not self.going):
            self._brake(reason)

    def miss_odometry(self, seconds: float) -> None:
        """Take how long the odometry has been silent, by the wall clock."""
        self._silence = seconds
        if seconds > PATIENCE:
            self.do_without(NO_ODOMETRY)

    def collide(self) -> None:
        self.phase = Phase.COLLIDED

    def clear(self) -> None:
        """End the hold after a collision."""
        if self.phase is Phase.COLLIDED:
            self.phase, self.place = Phase.DRIVING, None
            self._begin_pass()

    @property
    def command(self) -> Command:
        command, place = self._command(), self.place
        if place and command.action == GO and self._silence * self.speed > place.through:
            return Command(None, GO)  # It must be through by now.
        if self._silence > LONGEST_SILENCE and command.speed is not None:
            return command._replace(speed=None, action=BRAKE, reason=command.reason or NO_ODOMETRY)
        return command

    def completed(self, scene: Scene) -> Scene:
        """Return the scene with where the vehicle is in its crossing, and how it would move."""
        assert self.place
        return replace(
            scene,
            crossing_length=min(max(self.place.through, 0.01), MAX_CROSSING_LENGTH),
            stop_line=self.place.stop_line,
            going=self.going,
            closed_loop=True,
            launches=scene.launches or (self._limits.launch(self._acceleration, self.going_for),),
            braking=self._limits.braking(self.speed, self._acceleration),
            lanes=self.place.lanes,
        )

    def _begin_pass(self) -> None:
        self.decision = Decision(BRAKE, reason=NO_DECISION)
        """The one that is being carried out."""
        self.has_stopped = self.has_set_off = False
        self.unassessed = False
        """Whether a real vehicle came too near to stop short while no decision was coming."""
        self._stop_at = -math.inf
        """Where a brake is to end at the latest, as the metres that are then left to the line."""
        self._due_at = self._expires_at = self._went_at = self._held_since = -math.inf
        self._is_stopping = False
        self._held_by: int | str | None = None
        self._acceleration, self._could_stop_short = 0.0, True
        self._taken_over, self._released = bool(self._real and not self._real.commanded), False
        self._compliance = self._real and Compliance(self._limits, self._real)

    @property
    def _owes_a_stop(self) -> bool:
        place = self.place
        return bool(
            place and place.must_stop and not self.has_stopped and place.stop_line > -place.entry
        )

    def _due_after(self, decision: Decision) -> float:
        steps = WAIT_STEPS[decision.action] if decision.action not in (GO, CREEP) else 1
        # A real vehicle has a cycle of its own, and only the paper's longer waits outlast that.
        if self._real and (steps == 1 or not self.is_ours):
            return self.time
        return self.time + steps * STEP_SECONDS

    def _carry_out(self, decision: Decision) -> None:
        assert self.place
        if decision.action == GO and not self.going:
            self._went_at = self.time
        self.has_set_off |= decision.action in (GO, CREEP)
        self._is_stopping &= decision.action not in (GO, CREEP)
        self.decision, self._stop_at = decision, self.place.stop_line - decision.stop_within
        self._set_phase()
        self._time_the_hold()

    def _brake(self, reason: str) -> None:
        """Brake without a decision, and never roll further than the last one allowed."""
        if self.decision.faulty and self.decision.reason == reason:
            return
        stop_at = self._stop_at
        self._carry_out(Decision(BRAKE, reason=reason, faulty=True))
        self._stop_at, self._due_at = stop_at, self.time

    def _supervise(self, real: RealVehicle, place: Place) -> None:
        """Notice what a simulated vehicle never does."""
        assert self._compliance
        short, overdue = self.can_stop_short, self.time > self._expires_at
        self.unassessed |= overdue and self._could_stop_short and not short
        self._could_stop_short = short
        if self._taken_over and real.commanded and self.stands and short:
            self._taken_over = self.has_set_off = False
        if self._released and place.requested and short:
            self._released = self.has_set_off = False
        if not self.is_ours:
            return
        held_back = self.going and self._compliance.is_held_back(
            self.going_for, self.speed, place.speed_limit
        )
        if held_back:
            self._brake(HELD_BACK)
        elif not place.requested and short:
            self._brake(NOT_REQUESTED)
        elif overdue and not self.decision.faulty and self._expires_at > -math.inf:
            self.do_without(DECISIONS_MISSING)
        if not place.requested:
            self._released = held_back or not self.has_set_off or (self.stands and short)
        if self._compliance.is_taken_over(self.time, self.speed, self._command().limit):
            self._brake(TAKEN_OVER)
            self._taken_over = True
        # Each new limit of 0 would add the overrun again, so the stop at the line is a single one.
        at_the_line = bool(self._limits.overrun) and place.stop_line < AT_THE_LINE
        self._is_stopping = at_the_line and self._command().limit == 0
        self._time_the_hold()

    def _time_the_hold(self) -> None:
        if not self._real:
            return
        speed, _, reason, cause, _ = self._command()
        held_by = None if speed != 0 else reason if cause is None else cause
        if held_by != self._held_by:
            self._held_by, self._held_since = held_by, self.time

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
        elif self.stands and place.stop_line < AT_THE_LINE:
            self.phase = Phase.WAITING
        else:
            self.phase = Phase.APPROACHING

    def _command(self) -> Command:
        decision, place = self.decision, self.place
        if self.phase is Phase.COLLIDED:
            return Command(0.0, reason=COLLISION, limit=0.0)
        if place is None or not self.is_under_way:
            return Command(None, GO)
        if not self.is_ours:
            return Command(None, reason=TAKEN_OVER if self._taken_over else NOT_REQUESTED)
        most = min(self._limits.speed, place.speed_limit, place.caution)
        if self.going:
            return Command(most, GO, limit=place.caution)
        limit = self._creeping(place) if decision.action == CREEP else self._rolling_up(place)
        creeps_up = decision.action == CREEP and place.stop_line < AT_THE_LINE
        if self._real and self.phase is Phase.APPROACHING and not creeps_up:
            most = min(most, self.speed)  # We do not know why its own planner is slower.
        reason = decision.reason or NO_REASON
        return Command(
            min(most, limit), decision.action, reason, decision.cause, min(limit, place.caution)
        )

    def _creeping(self, place: Place) -> float:
        """It is brisker while it could still slow down to a creep before where it is to end."""
        limits, left = self._limits, place.stop_line - self._stop_at
        brisk = min(PULLING_UP_SPEED, limits.speed)
        braking = limits.braking(brisk, self._acceleration).distance(brisk)
        has_room = braking + brisk * (STEP_SECONDS + self._silence) < left < math.inf
        return brisk if has_room else limits.creep_speed

    def _rolling_up(self, place: Place) -> float:
        """Return the highest speed from which the vehicle can still stop where it is to."""
        if self.phase is Phase.WAITING or self._is_stopping or self._silence > PATIENCE:
            return 0.0
        limits = self._limits
        lag = (limits.braking(self.speed, self._acceleration).delay + self._silence) * self.speed
        room = place.stop_line - max(self._stop_at, SHORT_OF_THE_LINE) - lag
        if room < 0.05 or self._longest_stop() > room + lag:
            return 0.0
        gentle = COMFORTABLE * limits.deceleration
        return math.sqrt((gentle * STEP_SECONDS) ** 2 + 2 * gentle * room) - gentle * STEP_SECONDS

    def _longest_stop(self) -> float:
        """A controller eases off towards any speed but 0, and may do so throughout its delay."""
        limits = self._limits
        easing = limits.delay and limits.jerk * limits.delay
        acceleration = max(self._acceleration, min(0.0, self._acceleration + easing))
        return limits.braking(self.speed, acceleration).distance(self.speed)


def room_to_stop(limits: Limits, speed: float) -> float:
    """Return the metres before the line at which a vehicle that is told to brake begins to."""
    lag = limits.braking(speed).delay + STEP_SECONDS
    return SHORT_OF_THE_LINE + lag * speed + speed**2 / (2 * COMFORTABLE * limits.deceleration)
