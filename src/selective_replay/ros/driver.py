"""The driver node: scenes in, decisions and transitions out."""

import uuid
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any

import numpy as np
from rclpy.serialization import serialize_message

from selective_replay.driving.actions import ACTIONS
from selective_replay.messages import VALID_NANOSECONDS, decision_fields
from selective_replay.policy.driver import Driver
from selective_replay.policy.recorder import Recorder, Recording
from selective_replay.ros import topics
from selective_replay.ros.arrays import build
from selective_replay.ros.driving_messages import (
    nanoseconds,
    read_outcome,
    read_policy,
    read_scene,
    time_message,
)
from selective_replay.ros.experience_messages import transitions_message
from selective_replay.ros.managed import ManagedNode
from selective_replay_msgs import msg

MAX_UNSENT_EPISODES = 100


class Node(ManagedNode):
    def set_up(self) -> None:
        self._driver = Driver(self.settings)
        self._recorder = Recorder(self._driver)
        self._source = f"{self.get_fully_qualified_name()[:200]}/{uuid.uuid4().hex}"
        self._unsent: deque[Recording] = deque(maxlen=MAX_UNSENT_EPISODES)
        self._decisions = 0
        self._bag = None
        if self.settings.bag.record:
            # All four topics pass through this node, so unlike a listener it can miss nothing.
            from selective_replay.bags.recorder import RunBag

            self.claim(self.folder.bag / "metadata.yaml")
            bag = RunBag(self.folder.bag, self.settings.bag, self.get_namespace())
            self._bag = self.while_configured.enter_context(closing(bag))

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
            self._record(topics.DECISION, self._decide(*self._latest))

    def _on_scene(self, message: msg.Scene) -> None:
        self._latest = None
        observation = self._driver.encode(read_scene(message))
        decision = self._decide(message, observation)
        self._record(topics.SCENE, message)
        self._record(topics.DECISION, decision)
        self._latest = message, observation
        if not message.test:
            self._send(self._recorder.add_scene(message.id, observation))

    def _on_outcome(self, message: msg.Outcome) -> None:
        report = read_outcome(message)
        self._record(topics.OUTCOME, message)
        if not message.test:
            self._send(self._recorder.add_report(report))

    def _decide(self, scene: msg.Scene, observation: np.ndarray) -> msg.Decision:
        policy = self._driver.policy
        decision = self._driver.decide(observation, scene.episode, scene.step, not scene.test)
        fields = decision_fields(decision, scene.id, policy.version if policy else 0)
        until = time_message(nanoseconds(scene.header.stamp) + VALID_NANOSECONDS)
        message = build(msg.Decision, {"header": scene.header, "valid_until": until, **fields})
        self._decision.publish(message)
        self._decisions += 1
        return message

    def _record(self, topic: topics.Topic, message: Any) -> None:
        if self._bag:
            # Transitions are stamped by this node's clock, and the bag keeps the scenes'.
            stamp = 0 if topic is topics.TRANSITIONS else nanoseconds(message.header.stamp)
            self._bag.write(topic.name, serialize_message(message), stamp)

    def _send(self, recordings: Iterable[Recording]) -> None:
        """DDS drops what is published before it has found a reader, so hold that back."""
        self._unsent.extend(recordings)
        while self._unsent and self._transitions.get_subscription_count():
            sequence, steps, label = self._unsent.popleft()
            message = transitions_message(self._source, sequence, steps, len(ACTIONS))
            message.label = label
            self._transitions.publish(self.stamped(message))
            self._record(topics.TRANSITIONS, message)
