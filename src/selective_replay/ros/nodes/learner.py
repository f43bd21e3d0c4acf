"""The learner node: batches in, policies and progress out."""

import math
import secrets
import time
from collections.abc import Mapping
from typing import Any

from selective_replay.errors import InputError
from selective_replay.ros import topics
from selective_replay.ros.conversions import policy_message, read_sample
from selective_replay.ros.health import WARNING_SECONDS
from selective_replay.ros.managed import ANOTHER_RUN, ManagedNode
from selective_replay.safety.active_mode import check_trained
from selective_replay.training.trainer import open_learner
from selective_replay_msgs import msg, srv

RETRY_SECONDS = 1.0


class LearnerNode(ManagedNode):
    def set_up(self) -> None:
        self.folder.check_finished_merge()
        self.claim(self.folder.checkpoint)
        self.folder.check_earlier(self.settings)
        self._learner = open_learner(self.settings, self.folder, self.disk)
        if not self.settings.gate.enabled:
            check_trained(self.settings.vehicle, self._learner.policy_version)
        self._skipped, self._skipped_at = self._learner.replay_ratio.counts.skipped, -math.inf
        self._first_token = 1 + secrets.randbits(62)
        self._retries = 0

    def connect(self) -> None:
        self._memory: msg.MemoryStatus | None = None
        self._call: Any = None
        self._asked_at = 0.0
        self._published_version = 0
        gated = self.settings.gate.enabled
        self._policy = self.advertise(topics.CANDIDATE if gated else topics.POLICY)
        self._progress = self.advertise(topics.LEARNER_PROGRESS if gated else topics.PROGRESS)
        self._client = self.create_client(srv.Sample, topics.SAMPLE_SERVICE)
        self.while_active.callback(self.destroy_client, self._client)
        self.while_active.callback(self._abandon_call)
        self._status_topic = self.resolve_topic_name(topics.MEMORY_STATUS.name)
        self.listen(topics.MEMORY_STATUS, self._on_status)
        self._publish_policy()

    def tick(self) -> None:
        if self._call and time.monotonic() - self._asked_at > RETRY_SECONDS:
            self._abandon_call()
            self._retries += 1
        if self._memory and self._learner.replay_ratio.counts.pending:
            self._advance()

    def save(self, wait: bool = True) -> None:
        self._learner.save(wait)

    def report(self) -> tuple[list[str], Mapping[str, object]]:
        learner = self._learner
        warnings = [] if self._client.service_is_ready() else ["waiting for the memory"]
        if learner.replay_ratio.counts.skipped > self._skipped:
            self._skipped, self._skipped_at = learner.replay_ratio.counts.skipped, time.monotonic()
        if time.monotonic() - self._skipped_at < WARNING_SECONDS:
            warnings.append("experience comes faster than it can learn: updates are skipped")
        return warnings, {
            "updates": learner.updates,
            "owed_updates": learner.replay_ratio.counts.pending,
            "skipped_updates": learner.replay_ratio.counts.skipped,
            "policy_version": learner.policy_version,
            "td_error": round(learner.td_error, 4),
            "retries": self._retries,
        }

    def _on_status(self, status: msg.MemoryStatus) -> None:
        runs = {each.run for each in (self._memory, status) if each} - {""}
        if len(runs) > 1 and self.count_publishers(self._status_topic) > 1:
            self.fail(ANOTHER_RUN, code=2)  # It would learn from whichever memory answers first.
            return
        self._memory = status
        self._learner.replay_ratio.observe(status.transitions)
        self._advance()

    def _advance(self) -> None:
        """Ask for the batches of the pending updates, or say that there are none."""
        learner = self._learner
        if not learner.replay_ratio.counts.pending:
            progress = msg.Progress(
                memory=self._memory,
                updates=learner.updates,
                skipped_updates=learner.replay_ratio.counts.skipped,
                policy_version=learner.policy_version,
                policy_name=learner.policy_name,
            )
            self._progress.publish(self.stamped(progress))
        else:
            self._ask()

    def _ask(self, in_hand: int = 0) -> None:
        """Ask for the batches that the pending updates need, beyond those that it has in hand."""
        learner = self._learner
        wanted = learner.replay_ratio.counts.pending - in_hand
        if wanted and self._call is None and self._client.service_is_ready():
            request = srv.Sample.Request(
                batch_size=learner.batch_size,
                batches=wanted,
                token=self._first_token + learner.updates + in_hand,
                run=self.run,
            )
            self._call, self._asked_at = self._client.call_async(request), time.monotonic()
            self._call.add_done_callback(self._on_reply)

    def _on_reply(self, call: Any) -> None:
        if call is not self._call:
            return
        self._call, learner = None, self._learner
        try:
            self.check_run(call.result())
            batches = read_sample(call.result(), learner.batch_size, learner.space)
        except InputError as error:
            self.health.refuse(topics.SAMPLE_SERVICE, error)
            return
        del batches[learner.replay_ratio.counts.pending :]
        self._ask(len(batches))  # The memory draws the next ones while these are learned from.
        for batch in batches:
            learner.update(batch)
        self._asked_at = time.monotonic()
        self._publish_policy()
        self._advance()

    def _abandon_call(self) -> None:
        if self._call:
            self._client.remove_pending_request(self._call)
            self._call = None

    def _publish_policy(self) -> None:
        learner = self._learner
        if learner.policy_version != self._published_version:
            self._policy.publish(
                self.stamped(policy_message(learner.policy, learner.policy_version))
            )
            self._published_version = learner.policy_version
