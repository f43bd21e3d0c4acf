"""Publishing transitions. DDS drops what is sent before it has found the memory, so they wait."""

import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from rclpy.qos import QoSCompatibility, qos_check_compatible

from selective_replay.agent.recorder import RecordedEpisode
from selective_replay.memory.transitions import Transitions
from selective_replay.ros import topics
from selective_replay.ros.conversions import transitions_message
from selective_replay.ros.managed import ManagedNode
from selective_replay_msgs import msg

MAX_UNSENT = 100
MESSAGE_ROWS = 180
REPEAT_SECONDS = 20.0
"""How far back messages are sent again to a memory that has restarted."""
MATCHING_SECONDS = 1.0
TYPE = "selective_replay_msgs/msg/Transitions"
UNKNOWN_NODE = "_NODE_NAMESPACE_UNKNOWN_", "_NODE_NAME_UNKNOWN_"


class Outbox:
    def __init__(self, node: ManagedNode) -> None:
        self._node = node
        self._source = node.new_source()
        self._unsent: deque[RecordedEpisode] = deque(maxlen=MAX_UNSENT)
        self._sequence = 0
        self._recent: deque[tuple[float, msg.Transitions]] = deque(maxlen=MAX_UNSENT)
        self._readers: set[bytes] = set()
        self._repeat_until = 0.0

    def connect(self) -> None:
        self._publisher = self._node.advertise(topics.TRANSITIONS)

    def warnings(self) -> list[str]:
        return ["no memory is listening for transitions"] if self._unsent else []

    def send_new(self, transitions: Transitions) -> None:
        for start in range(0, transitions.size, MESSAGE_ROWS):
            self.send(
                [
                    RecordedEpisode(
                        self._sequence, transitions.only(slice(start, start + MESSAGE_ROWS)), ""
                    )
                ]
            )
            self._sequence += 1

    def send(self, recordings: Iterable[RecordedEpisode]) -> None:
        self._unsent.extend(recordings)
        if self._node.settings.onboard:  # Elsewhere, the world repeats what was lost.
            self._repeat_for_new_readers()
        if not (self._unsent and self._reaches_the_memory()):
            return
        while self._unsent:
            sequence, transitions, label = self._unsent.popleft()
            actions = len(self._node.settings.space.actions)
            message = transitions_message(self._source, sequence, transitions, actions)
            message.label = label
            self._publisher.publish(self._node.stamped(message))
            if self._node.settings.onboard:
                self._recent.append((time.monotonic(), message))

    def _reaches_the_memory(self) -> bool:
        """Others listen too, such as `ros2 bag record`. The memory is who publishes its status."""
        node = self._node
        status = node.resolve_topic_name(topics.MEMORY_STATUS.name)
        memories = set(map(_node_of, node.get_publishers_info_by_topic(status)))
        name, own = self._publisher.topic_name, (node.get_namespace(), node.get_name())
        offers = [
            e.qos_profile for e in node.get_publishers_info_by_topic(name) if _node_of(e) == own
        ]
        readers = [
            each
            for each in node.get_subscriptions_info_by_topic(name)
            for offer in offers[:1]
            if each.topic_type == TYPE
            and qos_check_compatible(offer, each.qos_profile)[0] != QoSCompatibility.ERROR
        ]
        known = memories & set(map(_node_of, readers)) - {UNKNOWN_NODE}
        # DDS tells how many readers are matched, but not which.
        return bool(known) and self._publisher.get_subscription_count() >= len(readers)

    def _repeat_for_new_readers(self) -> None:
        """DDS takes a killed memory for alive for some seconds, and what it is sent is gone."""
        now, name = time.monotonic(), self._node.resolve_topic_name(topics.TRANSITIONS.name)
        found = self._node.get_subscriptions_info_by_topic(name)
        readers = {bytes(each.endpoint_gid) for each in found}
        if readers - self._readers:
            self._repeat_until = now + MATCHING_SECONDS
        self._readers = readers
        while self._recent and now - self._recent[0][0] >= REPEAT_SECONDS:
            self._recent.popleft()
        if now < self._repeat_until:
            for _, message in self._recent:
                self._publisher.publish(message)


def _node_of(endpoint: Any) -> tuple[str, str]:
    return endpoint.node_namespace, endpoint.node_name
