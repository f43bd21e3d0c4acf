"""A live vehicle's crossings: asking the driver, checking its answers, and noticing a collision.

Time is that of the odometry's stamps, so it stands still when the odometry does.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from selective_replay.agent.agent import waiting
from selective_replay.agent.peeking import Peeking
from selective_replay.agent.recorder import OutcomeReport
from selective_replay.crossing.actions import BRAKE, GO, STEP_SECONDS, Decision, Outcome, Result
from selective_replay.crossing.machine import DECISIONS_MISSING, PATIENCE, Phase
from selective_replay.crossing.motion import with_vehicle
from selective_replay.errors import InputError
from selective_replay.perception.detections import Detections
from selective_replay.perception.odometry import Odometry
from selective_replay.safety.shield import shield_for
from selective_replay.scene.footprints import ego_box
from selective_replay.scene.hidden import name_of
from selective_replay.scene.route import Route
from selective_replay.scene.scene import Scene
from selective_replay.scene.views import TrackedObjects
from selective_replay.settings.sections import DriverSettings, VehicleSettings
from selective_replay.vehicle.accounts import BROKEN, unreviewed
from selective_replay.vehicle.advice import COLLIDED, STUCK, Advice, CrossingRecord
from selective_replay.vehicle.blind_spots import BlindSpots
from selective_replay.vehicle.bystanders import Bystanders
from selective_replay.vehicle.contact import Contact
from selective_replay.vehicle.launches import MeasuredLaunches
from selective_replay.vehicle.lessons import Finished, Lesson
from selective_replay.vehicle.moments import MAX_VIEW_AGE
from selective_replay.vehicle.passes import CYCLE_SECONDS, MAX_LOG_SECONDS, Drive, Pass
from selective_replay.vehicle.surroundings import Surroundings

OPEN_QUESTIONS = 2
"""A decision may be for the scene before the newest, if the driver is slower than a cycle."""
MAX_ADVICE = round(2 * MAX_LOG_SECONDS / CYCLE_SECONDS)
MAX_VIEW_AGE_INSIDE = 1.0
OBJECT_DELAY = 1.0
"""How long after a pass's end its last objects may still arrive."""
LONG_HOLD = 10.0
WARNING_SECONDS = 10.0


class Chooser(IntEnum):
    DRIVER = 0
    SHIELD = 1
    PERSON = 2


class DecisionRequest(NamedTuple):
    scene: Scene
    id: int
    episode: int
    step: int


class Pilot:
    def __init__(
        self,
        vehicle: VehicleSettings,
        driver: DriverSettings,
        surroundings: Surroundings,
        ask: Callable[[DecisionRequest], None],
        tell: Callable[[OutcomeReport, Chooser], None],
    ) -> None:
        self._vehicle, self._shield = vehicle, shield_for(driver, vehicle)
        self._surroundings, self._ask, self._tell = surroundings, ask, tell
        self.drive = Drive(vehicle, vehicle.mode == "active")
        self.crossing = self.drive.crossing
        self.launches = MeasuredLaunches(vehicle)
        self.counts: Counter[str] = Counter()
        self.records: deque[CrossingRecord] = deque()
        """Of the passes that have ended, for the caller to take."""
        self._long_wait: CrossingRecord | None = None
        self._contact = Contact()
        self._advice: deque[Advice] = deque(maxlen=MAX_ADVICE)
        self._ended: deque[tuple[Pass, deque[TrackedObjects]]] = deque()
        self._last_id = time.time_ns()
        self._unassessed_at = -math.inf
        self.lacking = ""
        """Why no scene could be built when one was last needed."""
        self._begin(None)

    def follow(self, now: Odometry, request: bool | None) -> None:
        crossing, views = self.crossing, self._surroundings.views
        was_going, was_unassessed = crossing.going, crossing.unassessed
        self._surroundings.add_odometry(now)
        if through := self.drive.update(now, request, self._surroundings.planned):
            self._report(through)
        if self.drive.current is not self._pass:
            self._begin(self.drive.current)
        if crossing.unassessed and not was_unassessed:
            self._unassessed_at = now.clock
            self.counts["unassessed"] += 1
        if not now.follows:
            self._contact = Contact()
        if self._contact.feels_collision(now, stopped=was_going and crossing.stands):
            self._collide()
        if crossing.phase is Phase.WAITING and crossing.is_ours:
            self._time_out(now)
        self._ended += ((each, views) for each in self.drive.ended)
        self.drive.ended.clear()
        if not crossing.is_under_way:
            self.lacking = now.fault or self.drive.map_fault
        # A cycle begins with new objects. The odometry stands in for them if they are late.
        elif crossing.time - self._cycled_at > (1.45 if self._was_seen else 0.95) * CYCLE_SECONDS:
            self._cycle(seen=False)

    def see(self, detections: Detections) -> None:
        self.counts["spoilt_objects"] += detections.spoilt
        if not (view := self._surroundings.add_objects(detections)):
            return
        if self._contact.sees_collision(view, ego_box(self._surroundings.ego(view.time))):
            self._collide()
        self._ended += ((each, self._surroundings.views) for each in self.drive.ended)
        self.drive.ended.clear()
        due = self.crossing.time - self._cycled_at > 0.7 * CYCLE_SECONDS or not self._was_seen
        if self.crossing.is_under_way and due:
            self._cycle(seen=True)

    def answer(self, scene_id: int, decision: Decision) -> None:
        """Take a decision that has not expired. Only the first one for an open scene counts."""
        crossing, ids = self.crossing, [each.id for each in self._open]
        if scene_id not in ids or not crossing.is_under_way:
            return
        self.counts["missed_decisions"] += ids.index(scene_id)
        scene = [self._open.popleft() for _ in range(ids.index(scene_id) + 1)][-1].scene
        if not decision.faulty:
            self._answered_at = crossing.time
            self._advice.append(Advice(scene.time, decision))
        # A driver that does not ask again may be anyone's, and need not have a shield.
        unchecked = not (decision.revocable or decision.shielded or decision.faulty)
        matters = crossing.is_ours and (decision.action == GO or not crossing.can_stop_short)
        self._carry_out(self._checked(scene, decision) if unchecked and matters else decision)

    def finish(self) -> Iterator[Finished]:
        """End the drive, and yield all passes that are left."""
        self.drive.finish()
        self._ended += ((each, self._surroundings.views) for each in self.drive.ended)
        self.drive.ended.clear()
        return self.finished(delay=-math.inf)

    def finished(self, delay: float = OBJECT_DELAY) -> Iterator[Finished]:
        """Yield the passes whose objects have all arrived."""
        now = self.drive.now
        while now and self._ended:
            passed, views = self._ended[0]
            first, last = passed.odometry[0], passed.odometry[-1]
            if now.clock - last.clock <= delay:
                return
            self._ended.popleft()
            if not passed.is_whole:
                self.counts["broken_crossings"] += not passed.cut_short
                self.records += unreviewed(passed, BROKEN)
                continue
            self._last_id += 1
            own = [
                e for e in views if first.time - OBJECT_DELAY < e.time < last.time + OBJECT_DELAY
            ]
            advice = [each for each in self._advice if first.time <= each.time <= last.time]
            yield Finished(passed, own, advice, self._last_id)

    def learn(self, lesson: Lesson) -> None:
        self.counts.update(lesson.counts)
        if lesson.launch_bounds:
            self.launches.add(lesson.launch_bounds)
        if lesson.record:
            self.keep(lesson.record)

    def keep(self, record: CrossingRecord) -> None:
        """A long wait comes in parts, each of which replaces the record of those before it."""
        if self._long_wait and self._long_wait.id == record.id:
            record = record.after(self._long_wait)
        self._long_wait = record if record.result == STUCK else None
        self.records.append(record)

    def warnings(self) -> list[str]:
        crossing, found = self.crossing, []
        if crossing.is_under_way and crossing.held_for > LONG_HOLD:
            _, _, reason, cause, _ = crossing.command
            culprit = "" if cause is None else f" by {name_of(cause)}"
            found.append(f"held for {crossing.held_for:.0f} s{culprit}: {reason}")
        if self._vehicle.visibility_topic and self.drive.now and not self._surroundings.grid():
            found.append("there is no recent grid, so every lane counts as hidden")
        if crossing.time - self._unassessed_at < WARNING_SECONDS:
            found.append("it passed a give-way line unassessed, since no decision had come")
        return found

    def _begin(self, current: Pass | None) -> None:
        self._pass, self._began_at = current, self.crossing.time
        self._open: deque[DecisionRequest] = deque()
        self._asked: DecisionRequest | None = None
        self._blind_spots = BlindSpots(self._vehicle)
        self._peeking = Peeking(self._shield.safest) if self._shield else None
        self._bystanders = Bystanders()
        self._scene: Scene | None = None
        self._first_scene: Scene | None = None
        self._cycled_at, self._answered_at, self._was_seen = -math.inf, self.crossing.time, False

    def _cycle(self, seen: bool) -> None:
        crossing = self.crossing
        self._cycled_at, self._was_seen = crossing.time, seen
        try:
            scene = self._scene = self._present_scene()
        except InputError as error:
            self.lacking = str(error)
            self._open.clear()
            self._carry_out(waiting(self.lacking))
            return
        self.lacking = ""
        if crossing.going and not crossing.decision.revocable:
            self._answered_at = crossing.time
            self._carry_out(self._checked(scene, crossing.decision))
        elif self._is_left_alone():
            # One that rolls in against our brake may be a person's, and is not spurred on.
            action = GO if crossing.has_set_off or crossing.stands else BRAKE
            unguided = Decision(action, reason=DECISIONS_MISSING, revocable=True)
            self._carry_out(self._checked(scene, unguided))
        if crossing.wants_decision:
            self._put_question(scene)

    def _is_left_alone(self) -> bool:
        """Whether the driver has fallen silent in the junction, so that the shield must finish."""
        crossing = self.crossing
        silent = crossing.wants_decision and crossing.time - self._answered_at > PATIENCE
        return bool(silent and self._shield and crossing.is_ours and not crossing.can_stop_short)

    def _present_scene(self) -> Scene:
        crossing, now = self.crossing, self.drive.now
        assert now
        assert crossing.place
        if fault := now.fault or (crossing.can_stop_short and self.drive.map_fault):
            raise InputError(fault)
        site = self.drive.current and self.drive.current.site
        lines = site.yield_lines if site else []
        scene = self._surroundings.scene(
            crossing.place.through,
            self._scene.line if self._scene and crossing.has_set_off else None,
            MAX_VIEW_AGE if crossing.can_stop_short else MAX_VIEW_AGE_INSIDE,
            lines,
        )
        if crossing.phase is Phase.WAITING:
            scene = replace(scene, ego=scene.ego._replace(speed=0.0))
        launches = tuple(each.after(crossing.going_for) for each in self.launches.expected)
        scene = crossing.completed(replace(scene, launches=launches))
        scene = replace(scene, route=self._surroundings.route(scene, lines))
        scene = self._bystanders.passed(scene, crossing.stands, self._vehicle.centre_ahead)
        self.drive.caution, self.drive.speed_limit = self._bystanders.limit, math.inf
        if site and scene.route:
            self.drive.speed_limit = float(scene.route.speeds(crossing.speed * STEP_SECONDS))
            site.plan(scene.route, now.travelled)
        scene = self._blind_spots.completed(scene, self._surroundings.grid())
        if not crossing.has_set_off:
            self._first_scene = scene
        return scene

    def _checked(self, scene: Scene, decision: Decision) -> Decision:
        if not self._peeking:
            return decision
        return self._peeking.decide(with_vehicle(scene, self._vehicle), lambda _: decision)

    def _carry_out(self, decision: Decision) -> None:
        was_going = self.crossing.going
        self.crossing.follow(decision)
        self.counts["withdrawals"] += was_going and not self.crossing.going

    def _put_question(self, scene: Scene) -> None:
        self._last_id += 1
        before = self._asked or DecisionRequest(scene, 0, self._last_id, -1)
        self._asked = DecisionRequest(scene, self._last_id, before.episode, before.step + 1)
        self._open.append(self._asked)
        if len(self._open) > OPEN_QUESTIONS:
            self._open.popleft()
            self.counts["missed_decisions"] += 1
        self.counts["scenes"] += 1
        self._ask(self._asked)

    def _time_out(self, now: Odometry) -> None:
        """A long wait is learned from in parts, along the way that is planned."""
        if now.clock - self._began_at >= self._vehicle.timeout and not self.lacking:
            if cut := self.drive.cut(Result.TIMEOUT, self._planned_route()):
                self._report(cut)
            self._pass, self._began_at, self._asked = self.drive.current, now.clock, None

    def _collide(self) -> None:
        drive, crossing = self.drive, self.crossing
        if crossing.phase is Phase.COLLIDED or not (drive.now and (drive.current or drive.leaving)):
            return
        self.counts["collisions"] += 1
        struck = drive.current or drive.leaving[-1]
        struck.result = Result.COLLISION
        self.records.append(self._record_of_collision(drive.now)._replace(id=struck.id))
        if cut := drive.cut(Result.COLLISION, self._planned_route()):
            self._report(cut)
        drive.abandon()
        crossing.collide()
        if self._vehicle.mode != "active":  # In shadow mode, there is nothing to hold.
            crossing.clear()

    def _record_of_collision(self, now: Odometry) -> CrossingRecord:
        """It is the crossing that a report must least leave out, so it does not wait for a clip."""
        crossing, start = self.crossing, self._first_scene
        went = now.time - crossing.going_for
        began = now.time - (crossing.time - self._began_at)
        x, y, *_ = start.ego if start else self._surroundings.ego(now.time)
        by = "policy" if self.drive.is_ours else "person"
        record = CrossingRecord(went, x, y, self.drive.lanelet, max(0.0, went - began), by, True)
        record = record._replace(result=COLLIDED, why="it touched someone", min_gap=0.0)
        return record.with_advice(self._advice, [began], [crossing.going or None])

    def _planned_route(self) -> Route | None:
        return self._scene.route_from_path(self._vehicle.centre_ahead) if self._scene else None

    def _report(self, passed: Pass) -> None:
        if not (asked := self._asked):
            return
        decision, chooser = self.crossing.decision, Chooser.PERSON
        action = BRAKE if passed.result is Result.TIMEOUT else GO
        if passed.commanded:
            action, chooser = decision.action, Chooser(decision.shielded)
        steps = max(0.0, passed.odometry[-1].time - asked.scene.time) / STEP_SECONDS
        outcome = Outcome(action, steps, passed.result)
        self._tell(
            OutcomeReport(asked.episode, asked.step, asked.id, asked.id, outcome, ""), chooser
        )
