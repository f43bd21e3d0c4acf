"""Holding an Autoware vehicle back with a velocity limit. It can never make it go.

Autoware keeps a sender's limit until that sender clears it. So an adapter that ends leaves a
vehicle held if that is short of a junction, and any other to Autoware's planner.
"""

import math
import time

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile

from selective_replay.crossing.machine import Command
from selective_replay.perception.odometry import Odometry
from selective_replay.ros.managed import ManagedNode
from selective_replay.ros.processes.graph import LIMIT_MESSAGES
from selective_replay.ros.topics import Topic, message_type

SENDER = "selective_replay"
LIMIT_TOPIC = "/planning/scenario_planning/max_velocity_candidates"
CLEAR_TOPIC = "/planning/scenario_planning/clear_velocity_limit"
SETTLING_SECONDS = 1.0
REPEAT_SECONDS = 0.2
"""The two topics keep no order between them, so the state is said again and again."""
CHANGE = 0.2
"""Metres a second by which a new limit must differ, to be sent before it is due."""
# Autoware subscribes as transient-local. One that restarts must not be given an old limit.
QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL, lifespan=Duration(seconds=1))


class VelocityLimit:
    def __init__(self, node: ManagedNode) -> None:
        self._node = node
        self._limit = message_type(f"{LIMIT_MESSAGES}/msg/VelocityLimit")
        self._clear = message_type(f"{LIMIT_MESSAGES}/msg/VelocityLimitClearCommand")
        self._limits = node.advertise(Topic(LIMIT_TOPIC, self._limit, QOS))
        self._clears = node.advertise(Topic(CLEAR_TOPIC, self._clear, QOS))
        self._sent: float | None = None
        self._sent_at, self._first_heard_at = -math.inf, math.inf

    def publish(self, command: Command, _: Odometry, silence: float) -> None:
        """Until it knows where the vehicle is, it leaves what an earlier adapter has left."""
        limit, last, now = command.limit, self._sent, time.monotonic()
        self._first_heard_at = min(self._first_heard_at, now - silence)
        settled = now - silence - self._first_heard_at >= SETTLING_SECONDS
        if last is None and limit == math.inf and not settled:
            return
        changed = last is None or abs(limit - last) > CHANGE or (limit == 0) != (last == 0)
        if changed or now - self._sent_at >= REPEAT_SECONDS:
            self._send(limit)

    def warnings(self) -> list[str]:
        heard = self._limits.get_subscription_count() and self._clears.get_subscription_count()
        return [] if heard else [f"nobody listens to {LIMIT_TOPIC}, so the vehicle is not held"]

    def close(self, command: Command, *_: object) -> None:
        """Nobody will lower the limit as the line comes nearer, so what is left of it is 0."""
        if self._sent is None:
            return
        holds = command.limit < math.inf
        self._send(0.0 if holds else math.inf)
        (self._limits if holds else self._clears).wait_for_all_acked(Duration(seconds=0.5))
        if holds:
            self._node.get_logger().warning(f"the vehicle stays held, by the sender {SENDER}")

    def _send(self, limit: float) -> None:
        stamp = self._node.get_clock().now().to_msg()
        if limit < math.inf:
            self._limits.publish(self._limit(stamp=stamp, max_velocity=float(limit), sender=SENDER))
        else:
            self._clears.publish(self._clear(stamp=stamp, command=True, sender=SENDER))
        self._sent, self._sent_at = limit, time.monotonic()
