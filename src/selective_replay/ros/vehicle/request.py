"""Listening to `vehicle.request_topic`, and noticing when its publisher has gone."""

import time

from std_msgs.msg import Bool

from selective_replay.ros.managed import ManagedNode
from selective_replay.ros.vehicle.inputs import Input
from selective_replay.vehicle.request import SHORTEST_LAPSE, Request


class RequestListener:
    def __init__(self, node: ManagedNode, name: str) -> None:
        self._request = Request()
        self._publishers: set[bytes] = set()
        self._input = Input(node, name, ["std_msgs/msg/Bool"], self._on_request, True)

    @property
    def holds(self) -> bool:
        return self._request.holds(time.monotonic())

    def tick(self) -> None:
        starts = self._input.starts
        self._input.tick()
        found = self._input.publishers
        before, self._publishers = self._publishers, {bytes(each.endpoint_gid) for each in found}
        # A message may arrive before the graph shows its publisher, or after it has left.
        orphaned = not found and time.monotonic() - self._request.heard_at > SHORTEST_LAPSE
        # A latched one that comes again must not pass for one that is repeated.
        if orphaned or before - self._publishers or self._input.starts > starts:
            self._request.lapse()

    def warnings(self) -> list[str]:
        return [f"no junction is known, as {each}" for each in self._input.warnings()]

    def _on_request(self, _: str, message: Bool) -> None:
        self._request.add(message.data, time.monotonic())
