"""What a node says of itself on /diagnostics."""

import math
import time
from collections.abc import Iterable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.qos import QoSCompatibility, qos_check_compatible

from selective_replay.ros import topics

WARNING_SECONDS = 10.0


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(
            DiagnosticArray, topics.DIAGNOSTICS.name, topics.DIAGNOSTICS.qos
        )
        self._refused = 0
        self._last_refusal = ""
        self._refused_at = -math.inf

    def refuse(self, topic: str, reason: object) -> None:
        self._refused += 1
        self._last_refusal = f"refused a message on {topic}: {reason}"
        if time.monotonic() - self._refused_at > 1:  # A flood is counted, not logged.
            self._node.get_logger().warning(self._last_refusal)
        self._refused_at = time.monotonic()

    def mismatches(self, subscribed: Iterable[topics.Topic]) -> list[str]:
        """Name the publishers that DDS silently leaves unconnected."""
        found = []
        for topic in subscribed:
            name = self._node.resolve_topic_name(topic.name)
            for publisher in self._node.get_publishers_info_by_topic(name):
                verdict, reason = qos_check_compatible(publisher.qos_profile, topic.qos)
                if publisher.topic_type.rpartition("/")[2] != topic.type.__name__:
                    found.append(f"{name} is {publisher.topic_type}, not {topic.type.__name__}")
                elif verdict == QoSCompatibility.ERROR:
                    found.append(f"{publisher.node_name} has the wrong QoS on {name}: {reason}")
        return found

    def publish(
        self, state: str, error: str, warnings: list[str], values: Mapping[str, object]
    ) -> None:
        if time.monotonic() - self._refused_at < WARNING_SECONDS:
            warnings = [*warnings, self._last_refusal]
        level = DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK
        values = {"state": state, "refused": self._refused, **values}
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if error else level,
            name=self._node.get_fully_qualified_name(),
            message=error or "; ".join(warnings) or state,
            hardware_id="none",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
