"""The adapter node: a vehicle's odometry, path and objects in; scenes, outcomes and a speed out."""

import math
import time
from collections import Counter, deque
from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from typing import Any

from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry, Path
from std_msgs.msg import Bool

from selective_replay.drives.approach import Approach, Chooser, Question
from selective_replay.drives.history import SECOND, History, Stop
from selective_replay.drives.moments import rows_of
from selective_replay.drives.objects import KIND_NAMED, read_objects, twist_frame_of
from selective_replay.drives.poses import seconds
from selective_replay.drives.stops import MAX_GAP, Motion, read_odometry
from selective_replay.drives.surroundings import RECENT_SECONDS, Surroundings
from selective_replay.driving.actions import check_action
from selective_replay.errors import InputError
from selective_replay.memory.steps import steps_from_rows
from selective_replay.policy.driver import Driver
from selective_replay.policy.recorder import Report
from selective_replay.ros import topics
from selective_replay.ros.driving_messages import outcome_message, scene_message, time_message
from selective_replay.ros.graph import check_object_messages
from selective_replay.ros.health import WARNING_SECONDS
from selective_replay.ros.managed import ManagedNode
from selective_replay.ros.markers import Markers
from selective_replay.ros.outbox import Outbox
from selective_replay.ros.topics import SENSOR, STATIC, Topic, message_type
from selective_replay_msgs import msg

COMMAND = Topic("command", TwistStamped, topics.STATUS)
COMMAND_SECONDS = 0.1
MAX_ODOMETRY_RATE = 200
HELD_BYTES = 1000
"""Roughly what Python takes for one message, or for one transform."""


class Node(ManagedNode):
    def set_up(self) -> None:
        settings = self.settings
        if not settings.onboard:
            raise InputError("set vehicle.mode to shadow or active")
        check_object_messages(settings)
        self.claim(self.folder.owned_by("adapter"))  # Two adapters would both command.
        self._kind = KIND_NAMED[settings.vehicle.objects_type]
        self._shadow = settings.vehicle.mode == "shadow"
        self._encoder, self._outbox = Driver(settings), Outbox(self)
        self._counts: Counter[str] = Counter()

    def connect(self) -> None:
        settings, vehicle = self.settings, self.settings.vehicle
        twist_frame = twist_frame_of(self._kind, settings.bag.twist_frame)
        self._surroundings = Surroundings(vehicle, twist_frame)
        self._approach = Approach(vehicle, self._surroundings, self._ask, self._tell)
        self._history = History(settings, self._counts)
        self._motion: Motion | None = None
        self._heard_at = self._commanded_at = self._stepped_back_at = -math.inf
        self._arrivals: deque[float] = deque(maxlen=MAX_ODOMETRY_RATE + 10)
        self._at_junction = not vehicle.request_topic
        self._crossed_at: deque[float] = deque(maxlen=100)
        self._scene, self._outcome = self.advertise(topics.SCENE), self.advertise(topics.OUTCOME)
        self._command = None if self._shadow else self.advertise(COMMAND)
        self._markers = Markers(self)
        self._asked: Question | None = None
        self._outbox.connect()
        self.listen(topics.DECISION, self._on_decision)
        self.listen(Topic(vehicle.odometry_topic, Odometry, SENSOR), self._on_odometry)
        self.listen(Topic(vehicle.path_topic, Path, SENSOR), self._surroundings.add_path)
        self.listen(
            Topic(vehicle.objects_topic, message_type(self._kind), SENSOR), self._on_objects
        )
        if vehicle.request_topic:
            self.listen(Topic(vehicle.request_topic, Bool, SENSOR), self._on_request)
        for name in settings.bag.tf_topics if find_spec("tf2_msgs") else ():
            static = name.endswith("tf_static")
            topic = Topic(
                name, message_type("tf2_msgs/msg/TFMessage"), STATIC if static else SENSOR
            )
            self.listen(topic, partial(self._on_tf, static=static))

    def tick(self) -> None:
        self._outbox.send(())

    def report(self) -> tuple[list[str], Mapping[str, object]]:
        lacking = "no odometry" if self._is_deaf() else self._approach.lacking
        warnings = [f"{lacking}: no scene is sent, so nothing says go"] if lacking else []
        if time.monotonic() - self._stepped_back_at < WARNING_SECONDS:
            warnings.append("the odometry's clock stepped back, so its episode was dropped")
        if sum(time.monotonic() - at < 1 for at in self._arrivals) == self._arrivals.maxlen:
            warnings.append(f"odometry comes at over {MAX_ODOMETRY_RATE} Hz: some may be dropped")
        counts = ("scenes", "crossings", "contradicted_crossings", "derived_rows")
        return warnings + self._outbox.warnings(), {
            "mode": self.settings.vehicle.mode,
            "missed_decisions": self._approach.missed_decisions,
            **{name: self._counts[name] for name in counts},
        }

    def _is_deaf(self) -> bool:
        return time.monotonic() - self._heard_at > MAX_GAP

    def _on_odometry(self, message: Odometry) -> None:
        self._arrivals.append(time.monotonic())
        motion = read_odometry(message)
        if self._motion and -MAX_GAP < motion.time - self._motion.time <= 0:
            return  # Repeated, or out of order.
        if self._motion and motion.time < self._motion.time:
            self._stepped_back_at = time.monotonic()
        self._motion, self._heard_at = motion, time.monotonic()
        was_crossing, was_speed = self._approach.crossing, self._approach.speed
        self._approach.follow(motion, self._surroundings.add_motion(motion), self._at_junction)
        if self._approach.crossing and not was_crossing:
            self._crossed_at.append(motion.time)
        due = abs(motion.time - self._commanded_at) >= COMMAND_SECONDS
        if due or self._approach.speed != was_speed:
            self._send_command(motion)
        self._history.add_motion(motion)
        for stop in self._history.advance(round(motion.time * SECOND)):
            self._learn_from(stop)

    def _on_objects(self, message: Any) -> None:
        sighting = read_objects(self._kind, message)
        if not self._is_deaf():
            self._history.hold(HELD_BYTES + sighting.table.nbytes, self._kind, lambda _: sighting)
            self._surroundings.add_objects(sighting)

    def _on_tf(self, message: Any, static: bool) -> None:
        frames = self._surroundings.frames
        frames.add_tf(message, static)
        frames.keep_newest(RECENT_SECONDS)
        if static:
            self._history.fixed.add_tf(message, static)
        elif not self._is_deaf():
            size = HELD_BYTES * (1 + len(message.transforms))
            self._history.hold(size, "", lambda frames: frames.add_tf(message, static))

    def _on_request(self, message: Bool) -> None:
        self._at_junction = message.data

    def _on_decision(self, decision: msg.Decision) -> None:
        check_action(decision.action)
        if (motion := self._motion) is None:
            return
        # The odometry may have fallen silent, and its last stamp with it.
        if motion.time + time.monotonic() - self._heard_at <= seconds(decision.valid_until):
            self._approach.answer(decision.scene_id, decision.action, decision.shielded)
            if self._approach.crossing:
                self._crossed_at.append(motion.time)
                self._send_command(motion)
        if self._asked and self._asked.id == decision.scene_id:
            self._markers.show(self._asked.scene, decision, motion.link[0])

    def _ask(self, question: Question) -> None:
        self._asked = question
        message = scene_message(question.scene)
        message.id, message.episode, message.step = question.id, question.episode, question.step
        self._scene.publish(self._marked(message))
        self._counts["scenes"] += 1

    def _tell(self, report: Report, chooser: Chooser) -> None:
        message = outcome_message(report)
        message.chosen_by = int(chooser)
        self._outcome.publish(self._marked(message))

    def _marked(self, message: Any) -> Any:
        assert self._motion
        message.header.stamp = time_message(round(self._motion.time * SECOND))
        # In shadow mode the driver only advises: the experience comes from `_learn_from`.
        message.header.frame_id, message.test = self._motion.link[0], self._shadow
        return message

    def _send_command(self, motion: Motion) -> None:
        if self._command and (speed := self._approach.speed) is not None:
            message = TwistStamped()
            message.header.stamp = time_message(round(motion.time * SECOND))
            message.header.frame_id, message.twist.linear.x = motion.link[1], speed
            self._command.publish(message)
            self._commanded_at = motion.time

    def _learn_from(self, stop: Stop) -> None:
        vehicle, left_at = self.settings.vehicle, stop.crossing.left_at
        near = vehicle.go_within + MAX_GAP
        if vehicle.request_topic and not any(abs(at - left_at) < near for at in self._crossed_at):
            return
        rows = rows_of(stop.moments, stop.crossing, self._encoder, self.settings.bag.derive)
        # In active mode, the driver has already recorded what was really done.
        if kept := [row for row in rows if self._shadow or row[-1]]:
            steps = steps_from_rows(kept)
            self._counts["derived_rows"] += int(steps.derived.sum())
            self._outbox.send_new(steps)
