"""Holding an Autoware vehicle back with a velocity limit. It can never make it go.

Autoware keeps a sender's limit until that sender clears it. So an adapter that ends leaves a
vehicle held if that is short of a junction, and any other to Autoware's planner.
"""

import math

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile

from selective_replay.crossing.actions import GO
from selective_replay.crossing.machine import Command
from selective_replay.perception.odometry import Odometry
from selective_replay.ros.managed import ManagedNode
from selective_replay.ros.processes.graph import LIMIT_MESSAGES
from selective_replay.ros.topics import Topic, message_type
from selective_replay.vehicle.speed_limits import SENDER, LimitSchedule, constraints_of

LIMIT_TOPIC = "/planning/scenario_planning/max_velocity_candidates"
CLEAR_TOPIC = "/planning/scenario_planning/clear_velocity_limit"
SELECTED_TOPIC = "/planning/scenario_planning/max_velocity"
UNHEARD = (
    f"no velocity limit selector takes {LIMIT_TOPIC} to {SELECTED_TOPIC}, so nothing holds the "
    "vehicle: start Autoware's external_velocity_limit_selector"
)
# Autoware subscribes as transient-local. One that restarts must not be given an old limit.
QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL, lifespan=Duration(seconds=1))


class VelocityLimit:
    def __init__(self, node: ManagedNode) -> None:
        self._node = node
        self._limit = message_type(f"{LIMIT_MESSAGES}/msg/VelocityLimit")
        self._clear = message_type(f"{LIMIT_MESSAGES}/msg/VelocityLimitClearCommand")
        self._limits = node.advertise(Topic(LIMIT_TOPIC, self._limit, QOS))
        self._clears = node.advertise(Topic(CLEAR_TOPIC, self._clear, QOS))
        self._schedule, self._braking = LimitSchedule(), {}
        if fields := constraints_of(node.settings.vehicle):
            constraints = message_type(f"{LIMIT_MESSAGES}/msg/VelocityLimitConstraints")(**fields)
            self._braking = {"use_constraints": True, "constraints": constraints}

    def publish(self, command: Command, now: Odometry, silence: float) -> None:
        # By the odometry's clock, since a simulator may run faster than the wall's.
        if self._schedule.is_due(command.limit, now.clock + silence, silence):
            self._send(command.limit)

    def warnings(self) -> list[str]:
        return []

    def error(self) -> str:
        """A recorder listens to our topics too, but only a selector passes a limit on."""
        heard = self._limits.get_subscription_count() and self._clears.get_subscription_count()
        return "" if heard and self._node.count_publishers(SELECTED_TOPIC) else UNHEARD

    def close(self, command: Command, *_: object) -> None:
        """Nobody will lower the limit as the line comes nearer, so what is left of it is 0."""
        if self._schedule.sent is None:
            return
        holds = command.limit < math.inf and command.action != GO
        self._send(0.0 if holds else math.inf)
        (self._limits if holds else self._clears).wait_for_all_acked(Duration(seconds=0.5))
        if holds:
            self._node.get_logger().warning(f"the vehicle stays held, by the sender {SENDER}")

    def _send(self, limit: float) -> None:
        stamp = self._node.get_clock().now().to_msg()
        if limit < math.inf:
            fields = {"max_velocity": float(limit), **self._braking}
            self._limits.publish(self._limit(stamp=stamp, sender=SENDER, **fields))
        else:
            self._clears.publish(self._clear(stamp=stamp, command=True, sender=SENDER))
