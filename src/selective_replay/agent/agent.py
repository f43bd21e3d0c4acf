"""From a scene to a decision: the encoder, then the policy, then the shield."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from selective_replay.agent.actions import GO, SHORTEST_WAIT, Outcome, Verdict
from selective_replay.agent.encoders import ENCODERS
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.agent.space import Space
from selective_replay.errors import InputError
from selective_replay.memory.transitions import Transitions
from selective_replay.safety.shield import Shield
from selective_replay.scene.scene import Scene
from selective_replay.scene.tracks import Tracks
from selective_replay.seeds import Stream, uniform
from selective_replay.settings.sections import DriverSettings, VehicleSettings

Percept = Scene | np.ndarray
"""What a world shows: a scene, or an observation that needs no encoder."""
Policy = OnnxPolicy | Callable[[Any], int]
"""A Q-network, or a rule from percepts to actions, such as a baseline."""

NO_VALUES = np.empty(0, np.float32)


class Decision(NamedTuple):
    action: int
    exploratory: bool = False
    q_values: np.ndarray = NO_VALUES
    """Empty where no Q-network judged the scene."""
    reason: str = ""
    """Why the policy was not followed."""
    shielded: bool = False


class Rollout(NamedTuple):
    """One whole episode. It has one percept more than it has decisions."""

    percepts: list[Any]
    decisions: list[Decision]
    outcomes: list[Outcome]
    transitions: Transitions
    verdict: Verdict


def waiting(reason: str) -> Decision:
    return Decision(SHORTEST_WAIT, reason=reason)


class Agent:
    def __init__(
        self, space: Space, settings: DriverSettings, vehicle: VehicleSettings, seed: int = 0
    ) -> None:
        self.space, self._epsilon, self._seed = space, settings.exploration, seed
        self._shield = Shield(vehicle, settings.shield_gap) if settings.shield else None
        self._policy: Policy | None = None
        self.reset()

    @property
    def policy_version(self) -> int:
        """0 until it has a Q-network."""
        return self._policy.version if isinstance(self._policy, OnnxPolicy) else 0

    def swap(self, policy: Policy) -> None:
        if isinstance(policy, OnnxPolicy):
            policy.check_fits(self.space)
        self._policy = policy

    def reset(self) -> None:
        """Begin an episode."""
        self._tracks = Tracks()
        self._tracked: Scene | None = None
        self._encoded: tuple[Scene, np.ndarray] | None = None

    def observe(self, percept: Percept) -> np.ndarray:
        if not isinstance(percept, Scene):
            return percept
        if self._encoded is None or self._encoded[0] is not percept:
            self._encoded = percept, ENCODERS[self.space.encoder].encode(percept)
        return self._encoded[1]

    def decide(
        self, percept: Percept, episode: int = 0, step: int = 0, explore: bool = False
    ) -> Decision:
        """Asking twice gives the same decision. The shield needs every scene, for its tracks."""
        decision = self._choose(percept, episode, step, explore)
        if self._shield and isinstance(percept, Scene):
            if percept is not self._tracked:
                self._tracks.add(percept.time, percept.objects)
                self._tracked = percept
            if decision.action == GO and self._shield.vetoes(percept, self._tracks):
                reason = "the shield saw a conflict"
                return decision._replace(action=SHORTEST_WAIT, reason=reason, shielded=True)
        return decision

    def _choose(self, percept: Percept, episode: int, step: int, explore: bool) -> Decision:
        """Epsilon-greedy. Whatever goes wrong, the vehicle waits."""
        if not isinstance(policy := self._policy, OnnxPolicy):
            return Decision(policy(percept)) if policy else waiting("no policy")
        try:
            values = policy.q_values(self.observe(percept)[None])[0]
        except InputError as error:
            return waiting(str(error))
        if not np.isfinite(values).all():
            return waiting("the policy's values are not finite")
        if (
            explore
            and (draw := uniform(self._seed, Stream.EXPLORATION, episode, step)) < self._epsilon
        ):
            return Decision(int(draw / self._epsilon * len(values)), True, values)
        return Decision(int(values.argmax()), False, values)
