"""Holding an Autoware vehicle back with a velocity limit of 0. It can never make it go.

Autoware keeps a sender's limit until that sender clears it. So an adapter that ends leaves a
waiting vehicle held, and any other to Autoware's planner.
"""

import math
import time

from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile

from selective_replay.perception.odometry import MAX_GAP
from selective_replay.ros.managed import ManagedNode
from selective_replay.ros.processes.graph import LIMIT_MESSAGES
from selective_replay.ros.topics import Topic, message_type
from selective_replay.vehicle.approach import Approach
from selective_replay.vehicle.monitor import CYCLE_SECONDS

SENDER = "selective_replay"
LIMIT_TOPIC = "/planning/scenario_planning/max_velocity_candidates"
CLEAR_TOPIC = "/planning/scenario_planning/clear_velocity_limit"
SETTLING_SECONDS = 1.0
REPEAT_SECONDS = 0.2
"""The two topics keep no order between them, so the state is said again and again."""
# Autoware subscribes as transient-local. One that restarts must not be given an old limit.
QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL, lifespan=Duration(seconds=1))


class VelocityLimit:
    def __init__(self, node: ManagedNode, approach: Approach) -> None:
        self._node, self._approach = node, approach
        self._limit = message_type(f"{LIMIT_MESSAGES}/msg/VelocityLimit")
        self._clear = message_type(f"{LIMIT_MESSAGES}/msg/VelocityLimitClearCommand")
        self._limits = node.advertise(Topic(LIMIT_TOPIC, self._limit, QOS))
        self._clears = node.advertise(Topic(CLEAR_TOPIC, self._clear, QOS))
        self._holds: bool | None = None
        self._heard_at = self._sent_at = -math.inf
        self._first_heard_at = math.inf
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        timer = node.create_timer(CYCLE_SECONDS, self.update, clock=steady)
        node.while_active.callback(node.destroy_timer, timer)
        node.while_active.callback(self._close)

    def on_odometry(self) -> None:
        self._heard_at = time.monotonic()
        self._first_heard_at = min(self._first_heard_at, self._heard_at)
        self.update()

    def update(self) -> None:
        """Until it knows where the vehicle is, it leaves what an earlier adapter has left."""
        approach, now = self._approach, time.monotonic()
        settled = self._heard_at - self._first_heard_at >= SETTLING_SECONDS
        if self._holds is None and approach.speed != 0 and not settled:
            return
        if now - self._heard_at > MAX_GAP:
            approach.monitor.on_silence(now - self._heard_at)
        if (holds := approach.speed == 0) != self._holds or now - self._sent_at >= REPEAT_SECONDS:
            self._send(holds)

    def warnings(self) -> list[str]:
        heard = self._limits.get_subscription_count() and self._clears.get_subscription_count()
        return [] if heard else [f"nobody listens to {LIMIT_TOPIC}, so the vehicle is not held"]

    def _close(self) -> None:
        """A `go` that nobody checks any more is withdrawn, unless it is too late to stop."""
        self._approach.monitor.on_silence(0.0)
        if self._holds is not None:
            self._send(self._approach.speed == 0)
            (self._limits if self._holds else self._clears).wait_for_all_acked(
                Duration(seconds=0.5)
            )
        if self._holds:
            self._node.get_logger().warning(f"the vehicle stays held, by the sender {SENDER}")

    def _send(self, holds: bool) -> None:
        stamp = self._node.get_clock().now().to_msg()
        if holds:
            self._limits.publish(self._limit(stamp=stamp, max_velocity=0.0, sender=SENDER))
        else:
            self._clears.publish(self._clear(stamp=stamp, command=True, sender=SENDER))
        self._holds, self._sent_at = holds, time.monotonic()
