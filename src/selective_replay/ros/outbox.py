"""Publishing transitions. DDS drops what is sent before it has found a reader, so they wait."""

import time
from collections import deque
from collections.abc import Callable, Iterable

from selective_replay.agent.actions import ACTIONS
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


class Outbox:
    def __init__(
        self, node: ManagedNode, on_sent: Callable[[msg.Transitions], None] = lambda _: None
    ) -> None:
        self._node, self._on_sent = node, on_sent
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
        if self._node.settings.onboard:  # In simulation, the bridge repeats what was lost.
            self._repeat_for_new_readers()
        # The gate listens too, but stores nothing for learning.
        others = self._node.settings.gate.enabled
        while self._unsent and self._publisher.get_subscription_count() > others:
            sequence, transitions, label = self._unsent.popleft()
            message = transitions_message(self._source, sequence, transitions, len(ACTIONS))
            message.label = label
            self._publisher.publish(self._node.stamped(message))
            self._on_sent(message)
            if self._node.settings.onboard:
                self._recent.append((time.monotonic(), message))

    def _repeat_for_new_readers(self) -> None:
        """DDS takes a killed memory for alive for some seconds, and what it is sent is gone."""
        now, name = time.monotonic(), self._node.resolve_topic_name(topics.TRANSITIONS.name)
        found = self._node.get_subscriptions_info_by_topic(name)
        readers = {bytes(each.endpoint_gid) for each in found}
        if readers - self._readers:
            self._repeat_until = now + MATCHING_SECONDS
        self._readers = readers
        if now < self._repeat_until:
            for sent_at, message in self._recent:
                if now - sent_at < REPEAT_SECONDS:
                    self._publisher.publish(message)
