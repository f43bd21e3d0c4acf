"""From a scene to a decision: the encoder, then the policy, then the shield."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from selective_replay.crossing.actions import GO, SHORTEST_WAIT, Outcome, Verdict
from selective_replay.agent.encoders import ENCODERS
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.settings.spaces import Space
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
    risk: float = math.nan
    """The predicted chance that going now collides. NaN where the policy predicts none."""


class Rollout(NamedTuple):
    """One whole episode. It has one percept more than it has decisions."""

    percepts: list[Any]
    decisions: list[Decision]
    outcomes: list[Outcome]
    transitions: Transitions
    verdict: Verdict
    counterfactuals: list[Outcome | None]
    """What going would have done in place of each wait, if that was asked for."""


def waiting(reason: str) -> Decision:
    return Decision(SHORTEST_WAIT, reason=reason)


def check_max_risk(max_risk: float, space: Space) -> None:
    if not space.has_risk and max_risk != DriverSettings().max_risk:
        raise InputError(f"driver.max_risk has no effect on {space}: leave it out")


class Agent:
    def __init__(
        self, space: Space, settings: DriverSettings, vehicle: VehicleSettings, seed: int = 0
    ) -> None:
        self.space, self._epsilon, self._seed = space, settings.exploration, seed
        self._shield = Shield(vehicle, settings.shield_gap) if settings.shield else None
        self._max_risk, self._vehicle = settings.max_risk, vehicle
        self._policy: Policy | None = None
        self.reset()

    @property
    def policy_version(self) -> int:
        """0 until it has a Q-network."""
        return self._policy.version if isinstance(self._policy, OnnxPolicy) else 0

    def swap(self, policy: Policy) -> None:
        if isinstance(policy, OnnxPolicy):
            policy.check_fits(self.space)
            check_max_risk(self._max_risk, policy.space)
        self._policy = policy

    def reset(self) -> None:
        """Begin an episode."""
        self._tracks = Tracks()
        self._given: Scene | None = None
        self._observation: np.ndarray | None = None

    def observe(self, percept: Percept) -> np.ndarray:
        if not isinstance(percept, Scene):
            return percept
        self._follow(percept)
        if self._observation is None:
            scene = self._completed(percept) if self.space.has_risk else percept
            self._observation = ENCODERS[self.space.encoder].encode(scene)
        return self._observation

    def decide(
        self, percept: Percept, episode: int = 0, step: int = 0, explore: bool = False
    ) -> Decision:
        """Asking twice gives the same decision. Give it every scene, for its tracks."""
        decision = self._choose(percept, episode, step, explore)
        if self._shield and isinstance(percept, Scene):
            self._follow(percept)
            if decision.action == GO and self._shield.vetoes(percept, self._tracks):
                reason = "the shield saw a conflict"
                return decision._replace(action=SHORTEST_WAIT, reason=reason, shielded=True)
        return decision

    def _follow(self, scene: Scene) -> None:
        if scene is not self._given:
            self._tracks.add(scene.time, scene.objects)
            self._given, self._observation = scene, None

    def _completed(self, scene: Scene) -> Scene:
        """Take what a publisher has left out from the tracks and the settings."""
        return replace(
            scene,
            objects=self._tracks.completed(scene.objects),
            crossing_length=scene.crossing_length or self._vehicle.crossing_length,
            launches=scene.launches or self._vehicle.launches,
        )

    def _choose(self, percept: Percept, episode: int, step: int, explore: bool) -> Decision:
        """Epsilon-greedy, under `max_risk`. Whatever goes wrong, the vehicle waits."""
        if not isinstance(policy := self._policy, OnnxPolicy):
            return Decision(policy(percept)) if policy else waiting("no policy")
        try:
            prediction = policy.predict(self.observe(percept)[None])
        except InputError as error:
            return waiting(str(error))
        if not np.isfinite(values := prediction.q_values[0]).all():
            return waiting("the policy's values are not finite")
        action = int(prediction.best_actions(self._max_risk)[0])
        risk = math.nan if prediction.risk is None else float(prediction.risk[0])
        draw = uniform(self._seed, Stream.EXPLORATION, episode, step) if explore else 1.0
        if exploratory := draw < self._epsilon:
            action = int(draw / self._epsilon * len(values))
        return Decision(action, exploratory, values, risk=risk)
