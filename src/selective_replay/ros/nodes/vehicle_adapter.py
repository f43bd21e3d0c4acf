"""The adapter node: a vehicle's odometry, path and objects in; scenes, outcomes and a speed out."""

import math
import time
from collections import deque
from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from typing import Any

from std_srvs.srv import Trigger

from selective_replay.crossing.actions import check_action
from selective_replay.agent.encoders import ENCODERS
from selective_replay.agent.recorder import OutcomeReport
from selective_replay.errors import InputError
from selective_replay.maps.road_map import read_map
from selective_replay.perception.messages import (
    PATH_KINDS,
    kinds_named,
    read_objects,
    twist_frame_of,
)
from selective_replay.perception.odometry import MAX_GAP, Odometer, read_odometry
from selective_replay.perception.poses import seconds
from selective_replay.ros import topics
from selective_replay.ros.conversions import outcome_message, scene_message, time_message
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
from selective_replay.vehicle.approach import Approach, Chooser, DecisionRequest
from selective_replay.vehicle.hold import CollisionHold
from selective_replay.vehicle.moments import Moment, transitions_of
from selective_replay.vehicle.passage import Passage
from selective_replay.vehicle.surroundings import RECENT_SECONDS, Surroundings
from selective_replay_msgs import msg

MAX_ODOMETRY_RATE = 200
OUTPUTS: dict[str, type[Commands | VelocityLimit]] = {
    "twist": Commands,
    "velocity_limit": VelocityLimit,
}
COUNTS = (
    *("scenes", "missed_decisions", "withdrawals", "collisions", "crossings"),
    *("contradicted_crossings", "queues", "derived_rows", "spoilt_objects"),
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
        self._outbox = Outbox(self)

    def connect(self) -> None:
        settings, vehicle = self.settings, self.settings.vehicle
        kinds = kinds_named(vehicle.objects_type)
        twist_frame = twist_frame_of(kinds[0], settings.bag.twist_frame)
        self._surroundings, self._odometer = Surroundings(vehicle, twist_frame), Odometer()
        self._approach = Approach(
            vehicle, settings.driver, self._surroundings, self._ask, self._tell
        )
        self._heard_at = self._stepped_back_at = -math.inf
        self._arrivals: deque[float] = deque(maxlen=MAX_ODOMETRY_RATE + 10)
        self._scene, self._outcome = self.advertise(topics.SCENE), self.advertise(topics.OUTCOME)
        self._markers = Markers(self)
        self._asked: DecisionRequest | None = None
        self._commands: Commands | VelocityLimit | None = None
        self._hold = None
        if vehicle.mode == "active":
            self._commands = OUTPUTS[vehicle.output](self, self._approach)
            self._hold = CollisionHold(self.folder.collision, self._approach.machine)
            self.serve(Trigger, "clear_collision", self._on_clear)
        self._outbox.connect()
        self.listen(topics.DECISION, self._on_decision)
        self._inputs = [
            Input(self, vehicle.odometry_topic, ["nav_msgs/msg/Odometry"], self._on_odometry),
            Input(self, vehicle.path_topic, PATH_KINDS, self._surroundings.add_path, True),
            Input(self, vehicle.objects_topic, kinds, self._on_objects),
        ]
        name = "" if vehicle.map else vehicle.request_topic
        self._request = RequestListener(self, name) if name else None
        for name in settings.bag.tf_topics if find_spec("tf2_msgs") else ():
            static = name.endswith("tf_static")
            topic = Topic(
                name, message_type("tf2_msgs/msg/TFMessage"), STATIC if static else SENSOR
            )
            self.listen(topic, partial(self._on_tf, static=static))

    def tick(self) -> None:
        self._outbox.send(())
        for each in filter(None, (*self._inputs, self._request)):
            each.tick()
        self._act()

    def report(self) -> tuple[list[str], Mapping[str, object]]:
        approach, hold = self._approach, self._hold
        lacking = "no odometry" if self._is_deaf() else approach.lacking
        warnings = [f"{lacking}: no scene is sent, so nothing says go"] if lacking else []
        if hold and hold.holds:
            warnings.insert(
                0, f"held after a collision: call clear_collision, or delete {hold.file}"
            )
        if time.monotonic() - self._stepped_back_at < WARNING_SECONDS:
            warnings.append("the odometry's clock stepped back, so its episode was dropped")
        if sum(time.monotonic() - at < 1 for at in self._arrivals) == self._arrivals.maxlen:
            warnings.append(f"odometry comes at over {MAX_ODOMETRY_RATE} Hz: some may be dropped")
        for each in filter(None, (*self._inputs, self._request, self._commands)):
            warnings += each.warnings()
        return warnings + self._outbox.warnings(), {
            "mode": self.settings.vehicle.mode,
            "phase": approach.machine.phase.name.lower(),
            "lanelet": approach.machine.lanelet or "",
            "launch": approach.monitor.launches,
            "odometry_outliers": self._odometer.outliers,
            **{name: approach.counts[name] for name in COUNTS},
        }

    def _is_deaf(self) -> bool:
        return time.monotonic() - self._heard_at > MAX_GAP

    def _act(self) -> None:
        if self._commands and self._hold:
            self._commands.update()
            self._hold.keep()

    def _on_odometry(self, _: str, message: Any) -> None:
        self._arrivals.append(time.monotonic())
        if (odometry := self._odometer.add(read_odometry(message))) is None:
            return
        approach, self._heard_at = self._approach, time.monotonic()
        if approach.machine.now and odometry.time < approach.machine.now.time:
            self._stepped_back_at = self._heard_at
        approach.follow(odometry, self._request is None or self._request.holds)
        if self._commands:
            self._commands.on_odometry()
        for passage, moments in approach.finished():
            self._learn_from(passage, moments)
        while approach.crossings:
            self._log.add(approach.crossings.popleft())

    def _on_objects(self, kind: str, message: Any) -> None:
        detections = read_objects(kind, message)
        if not self._is_deaf():
            self._approach.see(detections)
            self._act()

    def _on_tf(self, message: Any, static: bool) -> None:
        self._surroundings.frames.add_tf(message, static)
        self._surroundings.frames.keep_newest(RECENT_SECONDS)

    def _on_decision(self, decision: msg.Decision) -> None:
        check_action(decision.action)
        if (now := self._approach.machine.now) is None:
            return
        # The odometry may have fallen silent, and its last stamp with it.
        if now.time + time.monotonic() - self._heard_at <= seconds(decision.valid_until):
            self._approach.answer(
                decision.scene_id, decision.action, decision.shielded, decision.risk
            )
            self._act()
        if self._asked and self._asked.id == decision.scene_id:
            self._markers.show(self._asked.scene, decision, now.link[0])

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
        self._scene.publish(self._marked(message, request.recorded))

    def _tell(self, report: OutcomeReport, chooser: Chooser, recorded: bool) -> None:
        message = outcome_message(report)
        message.chosen_by = int(chooser)
        self._outcome.publish(self._marked(message, recorded))

    def _marked(self, message: Any, recorded: bool) -> Any:
        now = self._approach.machine.now
        assert now
        message.header.stamp = time_message(round(now.time * 1e9))
        message.header.frame_id, message.test, message.run = now.link[0], not recorded, self.run
        return message

    def _learn_from(self, passage: Passage, moments: list[Moment]) -> None:
        settings, encode = self.settings, ENCODERS[self.settings.driver.encoder].encode
        if not (found := transitions_of(moments, encode, settings.reward, settings.bag.derive)):
            return
        if self._commands:  # The driver has recorded the waits, and the go if it was its own.
            found = found.only(found.derived if passage.commanded else found.terminated)
        self._approach.counts["derived_rows"] += int(found.derived.sum())
        self._outbox.send_new(found)
