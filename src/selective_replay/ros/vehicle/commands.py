"""Publishing the speed of a `Command`, for a controller that follows it."""

import math
import time

from geometry_msgs.msg import TwistStamped
from rclpy.duration import Duration

from selective_replay.crossing.actions import GO
from selective_replay.crossing.machine import Command
from selective_replay.perception.odometry import Odometry
from selective_replay.ros import topics
from selective_replay.ros.conversions import time_message
from selective_replay.ros.managed import ManagedNode
from selective_replay.vehicle.passes import CYCLE_SECONDS

COMMAND = topics.Topic("command", TwistStamped, topics.STATUS)
ACK_SECONDS = 0.5
JITTER = 0.01
CHANGE = 0.5
"""Metres a second by which a new speed must differ, to be sent before the cycle is over."""


class Commands:
    def __init__(self, node: ManagedNode) -> None:
        self._publisher = node.advertise(COMMAND)
        self._speed: float | None = None
        self._stamp = self._sent_at = -math.inf

    def publish(self, command: Command, now: Odometry, silence: float) -> None:
        """`now` is the last odometry, and `silence` the seconds since it came."""
        speed, last = command.speed, self._speed
        if speed is None:
            # A controller that keeps its last command must not be left with a `go` that has ended.
            if last and command.action != GO:
                self._send(0.0, now, silence)
            self._speed = None
            return
        changed = last is None or abs(speed - last) > CHANGE or (speed == 0) != (last == 0)
        waited = max(abs(now.time - self._stamp) + JITTER, time.monotonic() - self._sent_at)
        if changed or waited >= CYCLE_SECONDS:
            self._send(speed, now, silence)

    def warnings(self) -> list[str]:
        heard = self._publisher.get_subscription_count()
        return [] if heard else [f"nobody listens to {self._publisher.topic_name}"]

    def close(self, _: Command, now: Odometry, silence: float) -> None:
        self.publish(Command(None), now, silence)
        # A publisher that is destroyed does not repeat what was lost.
        self._publisher.wait_for_all_acked(Duration(seconds=ACK_SECONDS))

    def _send(self, speed: float, now: Odometry, silence: float) -> None:
        message = TwistStamped()
        message.header.stamp = time_message(round((now.time + silence) * 1e9))
        message.header.frame_id, message.twist.linear.x = now.link[1], float(speed)
        self._publisher.publish(message)
        self._speed, self._stamp, self._sent_at = speed, now.time, time.monotonic()
