"""Publishing the speed that active mode asks for, also while the odometry pauses."""

import math
import time

from geometry_msgs.msg import TwistStamped
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration

from selective_replay.perception.odometry import MAX_GAP
from selective_replay.ros import topics
from selective_replay.ros.conversions import time_message
from selective_replay.ros.managed import ManagedNode
from selective_replay.vehicle.approach import JITTER, Approach
from selective_replay.vehicle.crossing import LONGEST_GAP, Phase
from selective_replay.vehicle.monitor import CYCLE_SECONDS

COMMAND = topics.Topic("command", TwistStamped, topics.STATUS)
ACK_SECONDS = 0.5


class Commands:
    def __init__(self, node: ManagedNode, approach: Approach) -> None:
        self._approach = approach
        self._publisher = node.advertise(COMMAND)
        self._speed: float | None = None
        self._stamp = self._heard_at = self._sent_at = -math.inf
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        timer = node.create_timer(CYCLE_SECONDS / 4, self._bridge_gap, clock=steady)
        node.while_active.callback(node.destroy_timer, timer)
        node.while_active.callback(self._close)

    def on_odometry(self) -> None:
        self._heard_at = time.monotonic()
        self.update()

    def update(self) -> None:
        """Send a change at once, and repeat a command once a cycle of the odometry's time."""
        now, speed = self._approach.machine.now, self._approach.speed
        silence = time.monotonic() - self._heard_at
        if now is None or silence > MAX_GAP:
            return
        if speed is None and self._approach.machine.phase is Phase.LEAVING:
            self._speed = None
        elif speed is None:
            self._fall_silent()
        elif speed != self._speed or abs(now.time - self._stamp) >= CYCLE_SECONDS - JITTER:
            self._send(speed, 0.0)

    def warnings(self) -> list[str]:
        heard = self._publisher.get_subscription_count()
        return [] if heard else [f"nobody listens to {self._publisher.topic_name}"]

    def _bridge_gap(self) -> None:
        machine, now = self._approach.machine, time.monotonic()
        silence = now - self._heard_at
        if self._speed is None or machine.now is None or now - self._sent_at < CYCLE_SECONDS:
            return
        if silence > MAX_GAP:
            self._approach.monitor.on_silence(silence)
        if silence > LONGEST_GAP:
            self._fall_silent()
        elif self._speed and machine.travelled + silence * machine.now.speed > machine.length:
            self._speed = None  # It must be through by now.
        elif silence >= CYCLE_SECONDS:
            self._send(self._approach.speed or 0.0, silence)

    def _close(self) -> None:
        self._fall_silent()
        # A publisher that is destroyed does not repeat what was lost.
        self._publisher.wait_for_all_acked(Duration(seconds=ACK_SECONDS))

    def _fall_silent(self) -> None:
        """A controller that keeps its last command must not be left with a `go`."""
        if self._speed:
            self._send(0.0, time.monotonic() - self._heard_at)
        self._speed = None

    def _send(self, speed: float, silence: float) -> None:
        now = self._approach.machine.now
        assert now
        message = TwistStamped()
        message.header.stamp = time_message(round((now.time + silence) * 1e9))
        message.header.frame_id, message.twist.linear.x = now.link[1], speed
        self._publisher.publish(message)
        self._speed, self._stamp, self._sent_at = speed, now.time, time.monotonic()
