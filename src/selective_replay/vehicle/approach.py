"""A live vehicle's episodes: when to ask for a decision, what to command, and what came of it.

Time is that of the odometry's stamps, so it stands still when the odometry does.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import (
    GO,
    SHORTEST_WAIT,
    STEP_SECONDS,
    WAIT_STEPS,
    Outcome,
    Result,
)
from selective_replay.agent.recorder import OutcomeReport
from selective_replay.errors import InputError
from selective_replay.perception.detections import Detections
from selective_replay.perception.odometry import Odometry
from selective_replay.perception.tracking import TrackedObjects
from selective_replay.scene.scene import Scene
from selective_replay.settings.sections import DriverSettings, VehicleSettings
from selective_replay.vehicle.advice import Advice, Crossing, collisions_of, crossing_of
from selective_replay.vehicle.crossing import LONGEST_GAP, ROLL_BACK, CrossingMachine, Phase
from selective_replay.vehicle.moments import Moment, moments_of
from selective_replay.vehicle.monitor import Monitor
from selective_replay.vehicle.passage import Passage
from selective_replay.vehicle.queues import gap_to_leader
from selective_replay.vehicle.surroundings import Surroundings

JITTER = 0.01
MAX_ADVICE = 1000
OBJECT_DELAY = 1.0
"""How long after a passage's end its last objects may still arrive."""


class Chooser(IntEnum):
    DRIVER = 0
    SHIELD = 1
    PERSON = 2


class DecisionRequest(NamedTuple):
    scene: Scene
    id: int
    episode: int
    step: int
    recorded: bool
    """Whether the driver makes experience of it. What a person does is learned from its passage."""


@dataclass
class _Action:
    question: DecisionRequest
    action: int = SHORTEST_WAIT
    chooser: Chooser = Chooser.PERSON
    answered: bool = False


class Approach:
    def __init__(
        self,
        vehicle: VehicleSettings,
        driver: DriverSettings,
        surroundings: Surroundings,
        ask: Callable[[DecisionRequest], None],
        tell: Callable[[OutcomeReport, Chooser, bool], None],
    ) -> None:
        self._vehicle = vehicle
        self._surroundings, self._ask, self._tell = surroundings, ask, tell
        self._active = vehicle.mode == "active"
        self.counts: Counter[str] = Counter()
        self.machine = CrossingMachine(vehicle)
        self.monitor = Monitor(vehicle, driver, self.machine, surroundings, self.counts)
        self._open: _Action | None = None
        self._passages: deque[tuple[Passage, deque[TrackedObjects]]] = deque()
        self._advice: deque[Advice] = deque(maxlen=MAX_ADVICE)
        self.crossings: deque[Crossing] = deque(maxlen=MAX_ADVICE)
        """Those that have ended, for the caller to take."""
        self._last_id = time.time_ns()
        self._now = self._began = 0.0
        self.lacking = ""
        """Why no scene could be built when one was last needed."""

    @property
    def speed(self) -> float | None:
        """What to command. None leaves the vehicle to itself, and to whoever has taken over."""
        machine = self.machine
        if not self._active:
            return None
        if machine.is_commanded_crossing:
            return self._vehicle.launch().speed
        unsure = machine.phase is Phase.DRIVING and machine.now and machine.now.fault
        holds = machine.requested and (machine.phase is Phase.WAITING or unsure)
        return 0.0 if holds or machine.phase in (Phase.STOPPING, Phase.COLLIDED) else None

    def answer(self, scene_id: int, action: int, shielded: bool, risk: float = math.nan) -> None:
        """Take a decision that has not expired. Only the first one for the open scene counts."""
        open_ = self._open
        if not open_ or open_.question.id != scene_id or open_.answered:
            return
        open_.answered = True
        self._advice.append(Advice(open_.question.scene.time, action == GO, risk))
        if self._active and self.machine.phase is Phase.WAITING:
            open_.action, open_.chooser = action, Chooser(shielded)
            if action == GO:
                self.machine.go()
                self.monitor.begin(open_.question.scene)

    def follow(self, odometry: Odometry, requested: bool) -> None:
        machine, views = self.machine, self._surroundings.views
        if not 0 < odometry.time - self._now <= LONGEST_GAP:
            self._open = None  # Nobody knows how long its action took.
        self._now, was_crossing = odometry.time, machine.is_commanded_crossing
        if passage := machine.update(odometry, requested, self._surroundings.planned):
            self.monitor.launches.add(passage)
            self._passages.append((passage, views))
        self._surroundings.add_odometry(odometry)
        self.monitor.on_odometry(odometry, was_crossing)
        self.lacking = odometry.fault or machine.map_fault
        self._go_on(odometry.follows)

    def see(self, detections: Detections) -> None:
        self.counts["spoilt_objects"] += detections.spoilt
        if view := self._surroundings.add_objects(detections):
            self.monitor.on_view(view)
            if self.machine.phase is Phase.COLLIDED:
                self._go_on(follows=True)

    def finished(self) -> Iterator[tuple[Passage, list[Moment]]]:
        """Yield the passages whose objects have all arrived, with their moments."""
        while self._passages and abs(self._now - self._passages[0][0].ended_at) > OBJECT_DELAY:
            passage, views = self._passages.popleft()
            own = [view for view in views if view.time > passage.stopped_at - OBJECT_DELAY]
            if moments := moments_of(passage, own, self._vehicle, self.counts):
                known = [each.time for each in moments], collisions_of(moments)
                self.crossings.append(
                    crossing_of(passage, moments).with_advice(self._advice, *known)
                )
            yield passage, moments

    def _go_on(self, follows: bool) -> None:
        """Bring the episode up to date with the machine."""
        machine, open_ = self.machine, self._open
        waiting = machine.phase is Phase.WAITING and machine.requested
        try:
            if open_ and open_.action == GO:
                self._go_on_crossing(open_)
            elif open_ and follows and (waiting or machine.phase is Phase.CROSSING):
                self._go_on_waiting(open_)
            else:
                self._open = None
                if waiting:
                    self._began = self._now
                    self._open = _Action(self._question(self._scene(), None))
        except InputError as error:
            self.lacking, self._open = str(error), None
        if not self._active:  # In shadow mode, there is nothing to hold after a collision.
            machine.clear()

    def _go_on_waiting(self, open_: _Action) -> None:
        due = open_.question.scene.time + WAIT_STEPS[open_.action] * STEP_SECONDS
        if self.machine.phase is Phase.CROSSING:
            self.monitor.begin(open_.question.scene)
            after = self._end(open_, Result.ONGOING, self.monitor.scene())
            self._open = _Action(after._replace(recorded=False), GO, answered=True)
        elif self._now >= due - JITTER:
            self.counts["missed_decisions"] += not open_.answered
            scene = self._scene()
            if self._is_recorded(scene) != open_.question.recorded:
                self._open = None  # Joining or leaving a queue begins another episode.
            elif self._now - self._began >= self._vehicle.timeout:
                self._end(open_, Result.TIMEOUT, scene)
            else:
                self._open = _Action(self._end(open_, Result.ONGOING, scene))

    def _go_on_crossing(self, open_: _Action) -> None:
        machine = self.machine
        results = {Phase.LEAVING: Result.SUCCESS, Phase.COLLIDED: Result.COLLISION}
        if machine.phase is Phase.CROSSING:
            return
        self._open = None
        if machine.phase is Phase.COLLIDED:
            self._note_collision(open_.question.scene)
        if machine.phase in results:
            self._end(open_, results[machine.phase], self.monitor.scene())
        elif machine.commanded and self._has_hardly_moved(open_):
            # It was a wait in all but name. One that got further is neither that nor a crossing.
            steps = (self._now - open_.question.scene.time) / STEP_SECONDS
            open_.action = 1 + int(np.abs(np.array(WAIT_STEPS[1:]) - steps).argmin())
            open_.chooser = Chooser.SHIELD if self.monitor.withdrew else Chooser.PERSON
            self._open = _Action(self._end(open_, Result.ONGOING, self._scene()))

    def _note_collision(self, start: Scene) -> None:
        """It makes no passage, and is the crossing that a report must least leave out."""
        machine, by = self.machine, "policy" if self.machine.commanded else "person"
        waited = max(0.0, machine.left_at - self._began)
        crossing = Crossing(
            machine.left_at, *start.ego[:2], machine.lanelet, waited, by, crashed=True
        )
        known = [self._began], [machine.commanded or None]
        self.crossings.append(crossing.with_advice(self._advice, *known))

    def _has_hardly_moved(self, open_: _Action) -> bool:
        before = open_.question.scene
        moved = abs(self._surroundings.ego(self._now).position - before.ego.position)
        return moved < ROLL_BACK and 0 <= self._now - before.time <= 2 * self._vehicle.go_within

    def _scene(self) -> Scene:
        scene = self._surroundings.scene(self.machine.length)
        return replace(scene, launches=self.monitor.launches.expected)

    def _is_recorded(self, scene: Scene) -> bool:
        return self._active and gap_to_leader(scene) is None

    def _end(self, open_: _Action, result: Result, scene: Scene) -> DecisionRequest:
        self._open, before = None, open_.question
        after = self._question(scene, before)
        outcome = Outcome(open_.action, (scene.time - before.scene.time) / STEP_SECONDS, result)
        report = OutcomeReport(before.episode, before.step, before.id, after.id, outcome, "")
        self._tell(report, open_.chooser, before.recorded)
        return after

    def _question(self, scene: Scene, before: DecisionRequest | None) -> DecisionRequest:
        self._last_id += 1
        if before:
            question = before._replace(scene=scene, id=self._last_id, step=before.step + 1)
        else:
            question = DecisionRequest(
                scene, self._last_id, self._last_id, 0, self._is_recorded(scene)
            )
        self._ask(question)
        self.counts["scenes"] += 1
        return question
