"""A live vehicle's episodes: when to ask for a decision, and what was then really done.

Time is that of the odometry's stamps, so it stands still when the odometry does.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from selective_replay.drives.stops import CREEP, MAX_CROSSING, Motion
from selective_replay.drives.surroundings import Surroundings
from selective_replay.drives.sweep import overlap
from selective_replay.driving.actions import (
    GO,
    SHORTEST_WAIT,
    STEP_SECONDS,
    WAIT_STEPS,
    Outcome,
    Result,
)
from selective_replay.driving.scene import Scene
from selective_replay.errors import InputError
from selective_replay.policy.recorder import Report
from selective_replay.sections import Vehicle

JITTER = 0.01
TOUCH = 0.3
"""Metres by which footprints must overlap for a collision. Less is within the sensors' errors."""


class Chooser(IntEnum):
    DRIVER = 0
    SHIELD = 1
    PERSON = 2


class Question(NamedTuple):
    scene: Scene
    id: int
    episode: int
    step: int
    time: float


@dataclass
class _Action:
    question: Question
    action: int = SHORTEST_WAIT
    chooser: Chooser = Chooser.PERSON
    answered: bool = False
    travelled: float = 0.0


class Approach:
    def __init__(
        self,
        vehicle: Vehicle,
        surroundings: Surroundings,
        ask: Callable[[Question], None],
        tell: Callable[[Report, Chooser], None],
    ) -> None:
        self._vehicle, self._surroundings, self._ask, self._tell = vehicle, surroundings, ask, tell
        self._active = vehicle.mode == "active"
        self._open: _Action | None = None
        self._last_id = time.time_ns()
        self._now = self._began = 0.0
        self._holding = False
        self.lacking = ""
        """Why no scene could be built when one was last needed."""
        self.missed_decisions = 0

    @property
    def speed(self) -> float | None:
        """What to command. None leaves the vehicle to itself, and to whoever has taken over."""
        if not self._active:
            return None
        if self._open and self._open.action == GO:
            return None if self._open.chooser is Chooser.PERSON else self._vehicle.go_speed
        return 0.0 if self._holding else None

    @property
    def crossing(self) -> bool:
        return self._open is not None and self._open.action == GO

    def answer(self, scene_id: int, action: int, shielded: bool) -> None:
        """Take a decision that has not expired. Only the first one for the open scene counts."""
        open_ = self._open
        if open_ and open_.question.id == scene_id and not open_.answered:
            open_.answered = True
            if self._active:
                open_.action, open_.chooser = action, Chooser(shielded)

    def follow(self, motion: Motion, follows: bool, at_junction: bool) -> None:
        elapsed, self._now = motion.time - self._now, motion.time
        standing = abs(motion.speed) <= self._vehicle.stop_speed
        self._holding = standing and at_junction
        open_ = self._open = self._open if follows else None
        try:
            if open_ is None:
                self.lacking = ""
                if self._holding:
                    self._began = self._now
                    self._open = _Action(self._question(self._surroundings.scene(), None))
            elif open_.action == GO:
                open_.travelled += elapsed * motion.speed
                self._go_on_crossing(open_, standing)
            elif not at_junction and standing:
                self._open = None
            else:
                self._go_on_waiting(open_, standing)
        except InputError as error:
            self.lacking = str(error)
            # To stop in the middle of the junction would be the greater danger.
            self._open = self._open if self.crossing and not standing else None

    def _go_on_waiting(self, open_: _Action, standing: bool) -> None:
        due = open_.question.time + WAIT_STEPS[open_.action] * STEP_SECONDS
        if not standing:
            self._end(open_, Result.ONGOING, self._surroundings.scene())
            assert self._open
            self._open.action, self._open.answered = GO, True
        elif self._now >= due - JITTER:
            self.missed_decisions += not open_.answered
            late = self._now - self._began >= self._vehicle.timeout
            self._end(open_, Result.TIMEOUT if late else Result.ONGOING, self._surroundings.scene())

    def _go_on_crossing(self, open_: _Action, standing: bool) -> None:
        seconds, by_person = self._now - open_.question.time, open_.chooser is Chooser.PERSON
        if (
            standing
            and open_.travelled < CREEP
            and (by_person or seconds > self._vehicle.go_within)
        ):
            steps = np.abs(np.array(WAIT_STEPS[1:]) - seconds / STEP_SECONDS)
            open_.action, open_.chooser = 1 + int(steps.argmin()), Chooser.PERSON
            self._end(open_, Result.ONGOING, self._surroundings.scene())
        elif (standing and by_person) or seconds > MAX_CROSSING or open_.travelled < -CREEP:
            self._open = None
        elif _touches(scene := self._surroundings.scene(needs_path=False)):
            self._end(open_, Result.COLLISION, scene)
        elif open_.travelled >= self._vehicle.crossing_length:
            self._end(open_, Result.SUCCESS, scene)

    def _end(self, open_: _Action, result: Result, scene: Scene) -> None:
        before = open_.question
        after = self._question(scene, before)
        outcome = Outcome(open_.action, (self._now - before.time) / STEP_SECONDS, result)
        self._tell(
            Report(before.episode, before.step, before.id, after.id, outcome, ""), open_.chooser
        )
        self._open = _Action(after) if result is Result.ONGOING else None

    def _question(self, scene: Scene, before: Question | None) -> Question:
        self._last_id += 1
        place = (before.episode, before.step + 1) if before else (self._last_id, 0)
        self._ask(question := Question(scene, self._last_id, *place, self._now))
        self.lacking = ""
        return question


def _touches(scene: Scene) -> bool:
    x, y, yaw, _, _, length, width = scene.objects
    ego, offset = scene.ego, scene.in_ego_frame(x + 1j * y)
    halves = complex(ego.length, ego.width) / 2, (length + 1j * width) / 2
    return bool((overlap(offset, yaw - ego.yaw, *halves) > TOUCH).any())
