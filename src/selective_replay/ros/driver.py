"""The driver node: scenes in, decisions and transitions out."""

import uuid
from collections import deque
from collections.abc import Iterable, Mapping

import numpy as np

from selective_replay.driving.actions import ACTIONS, STEP_SECONDS
from selective_replay.policy.driver import Driver
from selective_replay.policy.recorder import Recorder, Recording
from selective_replay.ros import topics
from selective_replay.ros.arrays import to_field
from selective_replay.ros.driving_messages import (
    read_outcome,
    read_policy,
    read_scene,
    time_message,
)
from selective_replay.ros.experience_messages import transitions_message
from selective_replay.ros.managed import ManagedNode
from selective_replay_msgs import msg

# Traffic has moved on after one step, and a `go` for the old scene may no longer be safe.
VALID_NANOSECONDS = round(STEP_SECONDS * 1e9)
MAX_UNSENT_EPISODES = 100


class Node(ManagedNode):
    def set_up(self) -> None:
        self._driver = Driver(self.settings)
        self._recorder = Recorder(self._driver)
        self._source = f"{self.get_fully_qualified_name()[:200]}/{uuid.uuid4().hex}"
        self._unsent: deque[Recording] = deque(maxlen=MAX_UNSENT_EPISODES)
        self._decisions = 0

    def connect(self) -> None:
        self._latest: tuple[msg.Scene, np.ndarray] | None = None
        self._decision = self.advertise(topics.DECISION)
        self._transitions = self.advertise(topics.TRANSITIONS)
        self.listen(topics.POLICY, self._on_policy)
        self.listen(topics.OUTCOME, self._on_outcome)
        self.listen(topics.SCENE, self._on_scene)

    def tick(self) -> None:
        self._send(())

    def report(self) -> tuple[list[str], Mapping[str, object]]:
        policy = self._driver.policy
        warnings = [] if policy else ["no policy yet: every decision is to wait"]
        if self._unsent:
            warnings.append("nobody is listening for transitions")
        return warnings, {
            "policy_version": policy.version if policy else 0,
            "decisions": self._decisions,
            "episodes": self._recorder.recordings,
            "unmatched_outcomes": self._recorder.unmatched,
        }

    def _on_policy(self, message: msg.Policy) -> None:
        self._driver.swap(read_policy(message))
        if self._latest:  # In lock-step, the world may be waiting for this very policy.
            self._decide(*self._latest)

    def _on_scene(self, message: msg.Scene) -> None:
        self._latest = None
        observation = self._driver.encode(read_scene(message))
        self._decide(message, observation)
        self._latest = message, observation
        if not message.test:
            self._send(self._recorder.add_scene(message.id, observation))

    def _on_outcome(self, message: msg.Outcome) -> None:
        report = read_outcome(message)
        if not message.test:
            self._send(self._recorder.add_report(report))

    def _decide(self, scene: msg.Scene, observation: np.ndarray) -> None:
        policy, stamp = self._driver.policy, scene.header.stamp
        decision = self._driver.decide(observation, scene.episode, scene.step, not scene.test)
        reason = "the policy's values are not finite" if policy else "no policy"
        message = msg.Decision(
            header=scene.header,
            scene_id=scene.id,
            policy_version=policy.version if policy else 0,
            valid_until=time_message(stamp.sec * 10**9 + stamp.nanosec + VALID_NANOSECONDS),
            action=decision.action,
            exploratory=decision.exploratory,
            q_values=to_field(decision.q_values),
            reason="" if decision.q_values.size else reason,
        )
        self._decision.publish(message)
        self._decisions += 1

    def _send(self, recordings: Iterable[Recording]) -> None:
        """DDS drops what is published before it has found a reader, so hold that back."""
        self._unsent.extend(recordings)
        while self._unsent and self._transitions.get_subscription_count():
            sequence, steps, label = self._unsent.popleft()
            message = transitions_message(self._source, sequence, steps, len(ACTIONS))
            message.label = label
            self._transitions.publish(self.stamped(message))
