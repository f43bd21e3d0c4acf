"""Listening to `vehicle.request_topic`, and noticing when its publisher has gone."""

import time

from std_msgs.msg import Bool

from selective_replay.ros.managed import ManagedNode
from selective_replay.ros.topics import SENSOR, Topic
from selective_replay.vehicle.request import SHORTEST_LAPSE, Request


class RequestListener:
    def __init__(self, node: ManagedNode, name: str) -> None:
        self._node, self._name = node, node.resolve_topic_name(name)
        self._request = Request()
        self._publishers: set[bytes] = set()
        node.listen(Topic(name, Bool, SENSOR), self._on_request)

    @property
    def holds(self) -> bool:
        return self._request.holds(time.monotonic())

    def tick(self) -> None:
        found = self._node.get_publishers_info_by_topic(self._name)
        before, self._publishers = self._publishers, {bytes(each.endpoint_gid) for each in found}
        # A message may arrive before the graph shows its publisher, or after it has left.
        orphaned = not found and time.monotonic() - self._request.heard_at > SHORTEST_LAPSE
        if orphaned or before - self._publishers:
            self._request.lapse()

    def warnings(self) -> list[str]:
        return (
            [] if self._publishers else [f"nobody publishes {self._name}, so no junction is known"]
        )

    def _on_request(self, message: Bool) -> None:
        self._request.add(message.data, time.monotonic())
