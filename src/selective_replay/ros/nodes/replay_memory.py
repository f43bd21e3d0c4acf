"""The memory node: transitions in, batches out."""

import math
import secrets
from collections.abc import Mapping

from selective_replay.errors import InputError
from selective_replay.messages import next_shape, read_transitions
from selective_replay.ros import topics
from selective_replay.ros.conversions import read_policy, sample_reply
from selective_replay.ros.managed import ManagedNode
from selective_replay.settings.sections import MAX_BATCH_SIZE
from selective_replay.training.replay_service import ReplayService
from selective_replay_msgs import msg, srv

# Larger replies outgrow Fast DDS's shared-memory segments, and take twenty times as long.
MAX_REPLY_BYTES = 400_000


class ReplayMemoryNode(ManagedNode):
    def set_up(self) -> None:
        self.claim(self.folder.memory)
        self.folder.check_earlier(self.settings)
        self._replay = ReplayService(self.settings, self.folder.memory, self.disk)
        self._start = secrets.randbits(63)
        self._last_request: srv.Sample.Request | None = None

    def connect(self) -> None:
        self._status = self.advertise(topics.MEMORY_STATUS)
        if "td_error" in self._replay.memory.needs:
            self.listen(topics.POLICY, self._on_policy)
        self.listen(topics.TRANSITIONS, self._on_transitions)
        self.serve(srv.Sample, topics.SAMPLE_SERVICE, self._on_sample)
        self._publish_status()

    def tick(self) -> None:
        offered = self._replay.memory.offered
        self._replay.expire()
        if self._replay.memory.offered != offered:
            self._publish_status()

    def save(self, wait: bool = True) -> None:
        self._replay.save(wait)

    def report(self) -> tuple[list[str], Mapping[str, object]]:
        replay = self._replay
        return [], {
            **replay.status()._asdict(),
            "repeated_messages": replay.sources.repeats,
            "unfinished_rows": replay.joiner.held_rows,
            "bytes": replay.memory.nbytes,
        }

    def _on_policy(self, message: msg.Policy) -> None:
        policy = read_policy(message)
        policy.check_fits(self.settings.space)
        self._replay.policy = policy

    def _on_transitions(self, message: msg.Transitions) -> None:
        transitions = read_transitions(message, self.settings)
        self._replay.receive(message.source, message.sequence, transitions, message.label)
        self._publish_status()

    def _publish_status(self) -> None:
        status = msg.MemoryStatus(start=self._start, **self._replay.status()._asdict())
        self._status.publish(self.stamped(status))

    def _on_sample(
        self, request: srv.Sample.Request, _: srv.Sample.Response
    ) -> srv.Sample.Response:
        if not request.token or request != self._last_request:
            try:
                self.check_run(request)
                self._last_reply = self._draw(request.batch_size, request.batches)
            except InputError as error:
                self.health.refuse(topics.SAMPLE_SERVICE, error)
                return srv.Sample.Response(error=str(error), run=self.run)
            self._last_request, self._last_reply.run = request, self.run
        return self._last_reply

    def _draw(self, size: int, wanted: int) -> srv.Sample.Response:
        if not (0 < size <= MAX_BATCH_SIZE and wanted):
            raise InputError(f"ask for at least one batch, of 1 to {MAX_BATCH_SIZE:,} transitions")
        space = self.settings.space
        batch_bytes = size * (4 * (math.prod(space.shape) + math.prod(next_shape(space))) + 56)
        count = min(wanted, max(1, MAX_REPLY_BYTES // batch_bytes))
        return sample_reply([self._replay.memory.sample(size) for _ in range(count)])
