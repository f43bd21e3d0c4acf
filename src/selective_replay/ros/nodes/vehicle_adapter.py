"""The adapter node: odometry, a path and objects in; scenes, a speed and experience out."""

import math
import time
from collections import deque
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.clock import Clock, ClockType
from std_srvs.srv import Trigger

from selective_replay.agent.recorder import OutcomeReport
from selective_replay.errors import InputError
from selective_replay.maps.road_map import read_map
from selective_replay.perception.messages import (
    PATH_KINDS,
    kinds_named,
    read_objects,
    twist_frame_of,
)
from selective_replay.perception.messages.occupancy_grid import OCCUPANCY_GRID
from selective_replay.perception.odometry import MAX_GAP, Odometer, read_odometry
from selective_replay.perception.poses import seconds
from selective_replay.ros import topics
from selective_replay.ros.conversions import (
    outcome_message,
    read_decision,
    scene_message,
    time_message,
)
from selective_replay.ros.health import WARNING_SECONDS
from selective_replay.ros.managed import ManagedNode
from selective_replay.ros.markers import Markers
from selective_replay.ros.outbox import Outbox
from selective_replay.ros.processes.graph import check_messages
from selective_replay.ros.topics import SENSOR, STATIC, Topic, message_type
from selective_replay.ros.vehicle.commands import Commands
from selective_replay.ros.vehicle.inputs import Input
from selective_replay.ros.vehicle.request import RequestListener
from selective_replay.ros.vehicle.velocity_limit import VelocityLimit
from selective_replay.run.crossing_log import ONBOARD_BYTES, CrossingLog
from selective_replay.safety.active_mode import check_request
from selective_replay.vehicle.clip_store import ClipStore
from selective_replay.vehicle.hold import CollisionHold
from selective_replay.vehicle.lessons import Lessons
from selective_replay.vehicle.passes import CYCLE_SECONDS
from selective_replay.vehicle.pilot import Chooser, DecisionRequest, Pilot
from selective_replay.vehicle.surroundings import RECENT_SECONDS, Surroundings
from selective_replay_msgs import msg

MAX_ODOMETRY_RATE = 200
LAST_LESSON_SECONDS = 3.0
"""How long an adapter that ends waits for a pass that is being learned from."""
OUTPUTS: dict[str, type[Commands | VelocityLimit]] = {
    "twist": Commands,
    "velocity_limit": VelocityLimit,
}
COUNTS = (
    *("scenes", "missed_decisions", "withdrawals", "collisions", "crossings", "unassessed"),
    *("broken_crossings", "contradicted_crossings", "queues", "derived_rows", "spoilt_objects"),
)


class VehicleAdapterNode(ManagedNode):
    def set_up(self) -> None:
        settings = self.settings
        if not settings.onboard:
            raise InputError("set vehicle.mode to shadow or active")
        check_request(settings.vehicle)
        check_messages(settings.vehicle)
        self.claim(self.folder.collision)  # Two adapters would both command.
        if settings.vehicle.map:
            read_map(settings.vehicle.map)
        self._log = CrossingLog(self.folder.crossings, self.disk, ONBOARD_BYTES)
        self._clip_fault = ""
        self._outbox = Outbox(self)
        clips = ClipStore.within(self.folder.clips, settings.run)
        self._lessons = self.while_configured.enter_context(closing(Lessons(settings, clips)))

    def connect(self) -> None:
        settings, vehicle = self.settings, self.settings.vehicle
        kinds = kinds_named(vehicle.objects_type)
        twist_frame = twist_frame_of(kinds[0], settings.bag.twist_frame)
        self._surroundings, self._odometer = Surroundings(vehicle, twist_frame), Odometer()
        self._pilot = Pilot(vehicle, settings.driver, self._surroundings, self._ask, self._tell)
        self._heard_at = self._stepped_back_at = -math.inf
        self._arrivals: deque[float] = deque(maxlen=MAX_ODOMETRY_RATE + 10)
        self._scene, self._outcome = self.advertise(topics.SCENE), self.advertise(topics.OUTCOME)
        self._markers = Markers(self)
        self._asked: DecisionRequest | None = None
        self._commands: Commands | VelocityLimit | None = None
        self._hold = None
        self._outbox.connect()
        self.while_active.callback(self._end_the_drive)
        if vehicle.mode == "active":
            self._commands = OUTPUTS[vehicle.output](self)
            self._hold = CollisionHold(self.folder.collision, self._pilot.crossing)
            self.serve(Trigger, "clear_collision", self._on_clear)
            self.while_active.callback(self._send_last_command)
            steady = Clock(clock_type=ClockType.STEADY_TIME)
            timer = self.create_timer(CYCLE_SECONDS / 4, self._watch_odometry, clock=steady)
            self.while_active.callback(self.destroy_timer, timer)
        self.listen(topics.DECISION, self._on_decision)
        self._inputs = [
            Input(self, vehicle.odometry_topic, ["nav_msgs/msg/Odometry"], self._on_odometry),
            Input(self, vehicle.path_topic, PATH_KINDS, self._surroundings.add_path, True),
            Input(self, vehicle.objects_topic, kinds, self._on_objects),
        ]
        if name := vehicle.visibility_topic:
            self._inputs.append(Input(self, name, [OCCUPANCY_GRID], self._surroundings.add_grid))
        name = "" if vehicle.map else vehicle.request_topic
        self._request = RequestListener(self, name) if name else None
        for name in settings.bag.tf_topics if find_spec("tf2_msgs") else ():
            static = name.endswith("tf_static")
            topic = Topic(
                name, message_type("tf2_msgs/msg/TFMessage"), STATIC if static else SENSOR
            )
            self.listen(topic, partial(self._on_tf, static=static))

    def error(self) -> str:
        return self._commands.error() if isinstance(self._commands, VelocityLimit) else ""

    def tick(self) -> None:
        self._pilot.drive.is_heard = not self.error()
        self._take_lessons()
        self._outbox.send(())
        for each in filter(None, (*self._inputs, self._request)):
            each.tick()
        if self._hold:
            self._hold.keep()

    def report(self) -> tuple[list[str], Mapping[str, object]]:
        pilot, hold, lessons = self._pilot, self._hold, self._lessons
        lacking = "no odometry" if self._is_deaf() else pilot.lacking
        warnings = [f"{lacking}: no scene is sent, so nothing says go"] if lacking else []
        warnings += pilot.warnings()
        if lessons.lost:
            warnings.append(f"{lessons.lost} crossings were not learned from: {lessons.last_fault}")
        if self._clip_fault:
            warnings.append(f"cannot save a clip in {self.folder.clips}: {self._clip_fault}")
        if hold and hold.holds:
            warnings.insert(
                0, f"held after a collision: call clear_collision, or delete {hold.file}"
            )
        if time.monotonic() - self._stepped_back_at < WARNING_SECONDS:
            warnings.append("the odometry's clock stepped back, so that pass teaches nothing")
        if sum(time.monotonic() - at < 1 for at in self._arrivals) == self._arrivals.maxlen:
            warnings.append(f"odometry comes at over {MAX_ODOMETRY_RATE} Hz: some may be dropped")
        for each in filter(None, (*self._inputs, self._request, self._commands)):
            warnings += each.warnings()
        return warnings + self._outbox.warnings(), {
            "mode": self.settings.vehicle.mode,
            "phase": pilot.crossing.phase.name.lower(),
            "reason": pilot.crossing.command.reason,
            "cause": "" if (cause := pilot.crossing.command.cause) is None else cause,
            "lanelet": pilot.drive.lanelet or "",
            "launch": pilot.launches,
            "odometry_outliers": self._odometer.outliers,
            **{name: pilot.counts[name] for name in COUNTS},
            **self._log.counts(),
        }

    def _is_deaf(self) -> bool:
        return self._silence() > MAX_GAP

    def _silence(self) -> float:
        return time.monotonic() - self._heard_at

    def _act(self) -> None:
        if self._commands and (now := self._pilot.drive.now):
            self._commands.publish(self._pilot.crossing.command, now, self._silence())

    def _watch_odometry(self) -> None:
        if self._pilot.drive.now and (silence := self._silence()) > CYCLE_SECONDS:
            self._pilot.crossing.miss_odometry(silence)
        self._act()

    def _send_last_command(self) -> None:
        crossing, now = self._pilot.crossing, self._pilot.drive.now
        crossing.do_without("the adapter has ended")
        if self._commands and now:
            self._commands.close(crossing.command, now, self._silence())

    def _end_the_drive(self) -> None:
        for finished in self._pilot.finish():
            self._lessons.submit(finished)
        self._take_lessons(LAST_LESSON_SECONDS)
        self._lessons.give_up()
        self._take_lessons()

    def _take_lessons(self, wait: float = 0.0) -> None:
        for lesson in self._lessons.done(wait):
            self._pilot.learn(lesson)
            self._clip_fault = lesson.clip_fault
            if lesson.transitions:
                self._outbox.send_new(lesson.transitions)
        while self._lessons.unreviewed:
            self._pilot.keep(self._lessons.unreviewed.popleft())
        self._keep_records()

    def _keep_records(self) -> None:
        if self._hold and self._pilot.records:
            self._hold.keep()  # A record may be of a collision, whose hold must reach the disk.
        while self._pilot.records:
            self._log.add(self._pilot.records.popleft())

    def _on_odometry(self, _: str, message: Any) -> None:
        self._arrivals.append(time.monotonic())
        if (odometry := self._odometer.add(read_odometry(message))) is None:
            return
        pilot, self._heard_at = self._pilot, time.monotonic()
        if pilot.drive.now and odometry.time < pilot.drive.now.time:
            self._stepped_back_at = self._heard_at
        pilot.follow(odometry, self._request.holds if self._request else None)
        self._act()
        self._keep_records()
        for finished in pilot.finished():
            self._lessons.submit(finished)

    def _on_objects(self, kind: str, message: Any) -> None:
        detections = read_objects(kind, message)
        if not self._is_deaf():
            self._pilot.see(detections)
            self._act()
            self._keep_records()

    def _on_tf(self, message: Any, static: bool) -> None:
        self._surroundings.frames.add_tf(message, static)
        self._surroundings.frames.keep_newest(RECENT_SECONDS)

    def _on_decision(self, message: msg.Decision) -> None:
        decision = read_decision(message)
        if (now := self._pilot.drive.now) is None:
            return
        # The odometry may have fallen silent, and its last stamp with it.
        if now.time + self._silence() <= seconds(message.valid_until):
            self._pilot.answer(message.scene_id, decision)
            self._act()
        if self._asked and self._asked.id == message.scene_id:
            command = self._pilot.crossing.command if self._commands else None
            self._markers.show(self._asked.scene, decision, now.link[0], command)

    def _on_clear(self, _: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        assert self._hold
        try:
            reply.message = "cleared" if self._hold.holds else "there was no collision to clear"
            self._hold.clear()
            reply.success = True
        except InputError as error:
            reply.message = str(error)
        return reply

    def _ask(self, request: DecisionRequest) -> None:
        self._asked = request
        message = scene_message(request.scene)
        message.id, message.episode, message.step = request.id, request.episode, request.step
        self._scene.publish(self._marked(message))

    def _tell(self, report: OutcomeReport, chooser: Chooser) -> None:
        message = outcome_message(report)
        message.chosen_by = int(chooser)
        self._outcome.publish(self._marked(message))

    def _marked(self, message: Any) -> Any:
        """As a test, since the adapter makes the transitions itself and the driver must not."""
        now = self._pilot.drive.now
        assert now
        message.header.stamp = time_message(round(now.time * 1e9))
        message.header.frame_id, message.test, message.run = now.link[0], True, self.run
        return message
