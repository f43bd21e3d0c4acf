"""The driver node: scenes in, decisions out. It also makes transitions for other publishers."""

import math
import time
from collections.abc import Mapping

from selective_replay.agent.agent import Agent, waiting
from selective_replay.agent.recorder import Recorder
from selective_replay.crossing.actions import Decision
from selective_replay.errors import InputError
from selective_replay.messages import VALID_NANOSECONDS, decision_fields
from selective_replay.ros import conversions, topics
from selective_replay.ros.conversions import build
from selective_replay.ros.health import WARNING_SECONDS
from selective_replay.ros.managed import ManagedNode
from selective_replay.ros.outbox import Outbox
from selective_replay.safety.shield import shield_for
from selective_replay.scene.scene import Scene
from selective_replay_msgs import msg


class DriverNode(ManagedNode):
    def set_up(self) -> None:
        settings = self.settings
        how = settings.driver, settings.vehicle
        self._agent = Agent(settings.space, *how, settings.seed, shield_for(*how))
        self._recorder = Recorder(settings.space, settings.reward)
        self._outbox = Outbox(self)
        self._decisions = self._vetoes = 0
        self._last_fault, self._fault_at = "", -math.inf
        if self.settings.onboard:
            self.claim(self.folder.owned_by("driver"))

    def connect(self) -> None:
        self._latest: tuple[msg.Scene, Scene] | None = None
        self._decision = self.advertise(topics.DECISION)
        self._outbox.connect()
        self.listen(topics.POLICY, self._on_policy)
        self.listen(topics.OUTCOME, self._on_outcome)
        self.listen(topics.SCENE, self._on_scene)

    def tick(self) -> None:
        self._outbox.send(())

    def report(self) -> tuple[list[str], Mapping[str, object]]:
        version = self._agent.policy_version
        warnings = [] if version else ["no policy yet: every decision is to wait"]
        if version and time.monotonic() - self._fault_at < WARNING_SECONDS:
            warnings.append(f"waiting, since {self._last_fault}")
        warnings += self._outbox.warnings()
        return warnings, {
            "policy_version": version,
            "decisions": self._decisions,
            "vetoes": self._vetoes,
            "episodes": self._recorder.recordings,
            "unmatched_outcomes": self._recorder.unmatched,
        }

    def _on_policy(self, message: msg.Policy) -> None:
        if self.settings.gate.enabled and message.run != self.run:
            raise InputError("it is not from the gate: publish a policy on `candidate`")
        self._agent.swap(conversions.read_policy(message))
        # In lock-step, the world may be waiting for this very policy.
        if self._latest and not self.settings.onboard:
            self._decide(*self._latest)

    def _on_scene(self, message: msg.Scene) -> None:
        if not self._latest or self._latest[0].episode != message.episode:
            self._agent.reset()
        self._latest = None
        try:
            scene = conversions.read_scene(message)
        except InputError as error:
            self._answer(message, waiting(f"the scene is invalid: {error}"))
            raise
        self._decide(message, scene)
        self._latest = message, scene
        if _is_to_record(message):
            self._outbox.send(self._recorder.add_scene(message.id, self._agent.observe(scene)))

    def _on_outcome(self, message: msg.Outcome) -> None:
        if _is_to_record(message):
            self._outbox.send(self._recorder.add_report(conversions.read_outcome(message)))

    def _decide(self, message: msg.Scene, scene: Scene) -> None:
        if fault := self._staleness(message):
            decision = waiting(fault)
        else:
            decision = self._agent.decide(scene, message.episode, message.step, not message.test)
        self._answer(message, decision)

    def _staleness(self, scene: msg.Scene) -> str:
        if not (limit := self.settings.driver.max_scene_age):
            return ""
        now = self.get_clock().now().nanoseconds
        age = (now - conversions.nanoseconds(scene.header.stamp)) / 1e9
        if not now:
            return "/clock is absent"
        if age < -limit:
            return f"the clock is {-age:.1f} s behind the scene: it is paused, or has stepped back"
        return f"the scene is {age:.1f} s old" if age > limit else ""

    def _answer(self, scene: msg.Scene, decision: Decision) -> None:
        version = self._agent.policy_version
        self._vetoes += decision.shielded
        if version and decision.faulty:
            self._last_fault, self._fault_at = decision.reason, time.monotonic()
        fields = decision_fields(decision, scene.id, version)
        until = conversions.time_message(
            conversions.nanoseconds(scene.header.stamp) + VALID_NANOSECONDS
        )
        fields |= {"header": scene.header, "valid_until": until, "run": self.run}
        self._decision.publish(build(msg.Decision, fields))
        self._decisions += 1


def _is_to_record(message: msg.Scene | msg.Outcome) -> bool:
    """Our own nodes name their run, and publish their transitions themselves."""
    return not (message.test or message.run)
