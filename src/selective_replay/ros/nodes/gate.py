"""The gate node: candidates in, and the policy in force out."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.errors import InputError
from selective_replay.memory.episodes import Sources
from selective_replay.messages import check_transitions, read_transitions
from selective_replay.ros import topics
from selective_replay.ros.conversions import nanoseconds, policy_message, read_policy
from selective_replay.ros.managed import ManagedNode
from selective_replay.ros.outbox import REPEAT_SECONDS
from selective_replay.run.gate_control import open_gate
from selective_replay.safety.active_mode import check_trained
from selective_replay_msgs import msg, srv


class GateNode(ManagedNode):
    def set_up(self) -> None:
        if not self.settings.gate.enabled:
            raise InputError("set gate.enabled=true, for the memory and the learner too")
        self.claim(self.folder.gate)
        self._gate = open_gate(self.settings, self.folder, self.disk)
        policy = self._gate.policy
        check_trained(self.settings.vehicle, policy.version if policy else 0)
        self._sources = Sources()
        self._verdicts: Counter[str] = Counter()
        self._last_refusal = ""

    def connect(self) -> None:
        self._published: OnnxPolicy | None = None
        self._learner: msg.Progress | None = None
        self._judged_version = 0
        self._born = time.monotonic(), self.get_clock().now().nanoseconds
        self._policy = self.advertise(topics.POLICY)
        self._progress = self.advertise(topics.PROGRESS)
        self.listen(topics.TRANSITIONS, self._on_transitions)
        self.listen(topics.CANDIDATE, self._on_candidate)
        self.listen(topics.LEARNER_PROGRESS, self._on_progress)
        gate = self._gate
        self.serve(srv.Pin, "pin", partial(self._obey, lambda asked: gate.pin(asked.pinned)))
        roll_back = partial(self._obey, lambda asked: gate.roll_back(asked.version))
        self.serve(srv.Rollback, "rollback", roll_back)
        self._publish()

    def save(self, wait: bool = True) -> None:
        self._gate.save(wait)

    def report(self) -> tuple[list[str], Mapping[str, object]]:
        gate = self._gate
        return [] if gate.policy else ["no policy is in force"], {
            "policy_version": gate.policy.version if gate.policy else 0,
            "pinned": gate.store.record.pinned,
            "accepted_policies": self._verdicts["accepted"],
            "refused_policies": self._verdicts["refused"],
            "last_refusal": self._last_refusal,
            **gate.held_out.counts,
        }

    def _on_transitions(self, message: msg.Transitions) -> None:
        transitions = read_transitions(message, self.settings)
        check_transitions(transitions, self.settings)
        if self._sources.admit(message.source, message.sequence) and not self._is_repeat(message):
            self._gate.held_out.add(transitions)

    def _is_repeat(self, message: msg.Transitions) -> bool:
        """Whether it was first sent before this node started, and so may be held already."""
        young = time.monotonic() - self._born[0] < REPEAT_SECONDS
        return young and self.settings.onboard and nanoseconds(message.header.stamp) < self._born[1]

    def _on_candidate(self, message: msg.Policy) -> None:
        if verdict := self._gate.judge(partial(read_policy, message), message.version):
            self._verdicts[verdict["verdict"]] += 1
            if verdict["verdict"] == "refused":
                self._last_refusal = f"policy {message.version}: {verdict['reason']}"
        self._judged_version = message.version
        self._publish()

    def _on_progress(self, message: msg.Progress) -> None:
        self._learner = message
        self._publish()

    def _obey(self, order: Callable[[Any], None], request: Any, reply: Any) -> Any:
        try:
            order(request)
        except InputError as error:
            reply.error = str(error)
        self._publish()
        self.save()
        reply.version = self._gate.policy.version if self._gate.policy else 0
        return reply

    def _publish(self) -> None:
        """Pass the learner's progress on once its policy is judged, so that lock-step holds."""
        policy, progress = self._gate.policy, self._learner
        if policy and policy is not self._published:
            self._policy.publish(self.stamped(policy_message(policy.model, policy.version)))
            self._published = policy
        if policy and progress and progress.policy_version == self._judged_version:
            progress.policy_version, self._learner = policy.version, None
            progress.policy_name = self._gate.store.record.in_force
            self._progress.publish(progress)
