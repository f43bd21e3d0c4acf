"""Listening to a topic of someone else's stack, in the type and durability of its publishers."""

import os
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from selective_replay.errors import InputError
from selective_replay.perception.messages import PREDICTED
from selective_replay.perception.messages.predicted_bytes import read_predicted
from selective_replay.ros.managed import ManagedNode
from selective_replay.ros.processes import discovery
from selective_replay.ros.topics import SENSOR, Topic, message_type

LATCHES = {
    reliability: QoSProfile(
        depth=1, reliability=reliability, durability=DurabilityPolicy.TRANSIENT_LOCAL
    )
    for reliability in (ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT)
}


class Input:
    """Only a transient-local reader gets what was latched, and it hears no volatile publisher."""

    def __init__(
        self,
        node: ManagedNode,
        name: str,
        kinds: Collection[str],
        handle: Callable[[str, Any], None],
        may_be_latched: bool = False,
    ) -> None:
        self._node, self.name = node, node.resolve_topic_name(name)
        self._kinds, self._handle, self._may_be_latched = kinds, handle, may_be_latched
        self._types = {}
        for kind in kinds:
            with suppress(ImportError, AttributeError):
                self._types[kind] = message_type(kind)
        self._subscriptions = node.while_active.enter_context(ExitStack())
        self._current: tuple[str, list[QoSProfile]] | None = None
        self.publishers: list[Any] = []
        self.starts = 0
        """How often it has subscribed. Each time, what was latched comes again."""
        self.tick()

    def tick(self) -> None:
        self.publishers = self._node.get_publishers_info_by_topic(self.name)
        if (wanted := self._wanted()) == self._current:
            return
        self._subscriptions.close()
        if self._current and wanted and self._current[0] != wanted[0]:
            wanted = None  # DDS refuses a second type until the old subscription has gone.
        self._current = wanted
        if wanted:
            kind, profiles = wanted
            self.starts += 1
            for qos in profiles:
                topic = Topic(self.name, self._types[kind], qos)
                handle = self._on_bytes if kind == PREDICTED else partial(self._handle, kind)
                self._node.listen(topic, handle, self._subscriptions, raw=kind == PREDICTED)

    def warnings(self) -> list[str]:
        if not self.publishers:
            hint = f" ({discovery.HINT})" if discovery.is_confined(os.environ) else ""
            return [f"nobody publishes {self.name}{hint}"]
        found = {each.topic_type for each in self.publishers}
        return [
            f"{self.name} is {kind}, which is not installed"
            if kind in self._kinds
            else f"{self.name} is {kind}, but should be {' or '.join(self._kinds)}"
            for kind in sorted(() if found & self._types.keys() else found)
        ]

    def _on_bytes(self, data: bytes) -> None:
        try:
            message = read_predicted(data) or deserialize_message(data, self._types[PREDICTED])
        except RuntimeError:
            raise InputError(f"it cannot be read as {PREDICTED}") from None
        self._handle(PREDICTED, message)

    def _wanted(self) -> tuple[str, list[QoSProfile]] | None:
        readable = [each for each in self.publishers if each.topic_type in self._types]
        if not readable:
            # A subscription of a wrong type would keep `ros2 bag record` from the topic.
            if self.publishers or len(self._types) != 1:
                return None if self.publishers else self._current
            return next(iter(self._types)), [SENSOR]
        kind = min(each.topic_type for each in readable)
        offers = [each.qos_profile for each in readable if each.topic_type == kind]
        latched = [
            offer.reliability
            for offer in offers
            if self._may_be_latched and offer.durability == DurabilityPolicy.TRANSIENT_LOCAL
        ]
        profiles = [SENSOR] if len(latched) < len(offers) else []
        if latched:
            lossy = ReliabilityPolicy.BEST_EFFORT
            profiles.append(LATCHES[lossy if lossy in latched else ReliabilityPolicy.RELIABLE])
        return kind, profiles
