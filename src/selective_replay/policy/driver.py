"""Deciding on scenes, and turning what came of it into experience."""

from typing import NamedTuple

import numpy as np

from selective_replay.driving.actions import GO, SHORTEST_WAIT, Outcome, Result
from selective_replay.driving.baselines import Decide
from selective_replay.driving.encoders import ENCODERS
from selective_replay.errors import InputError
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.safety.shield import Shield
from selective_replay.scene.scene import Scene
from selective_replay.scene.tracks import Tracks
from selective_replay.seeds import Stream, uniform
from selective_replay.settings import Settings


class Decision(NamedTuple):
    action: int
    exploratory: bool
    q_values: np.ndarray
    """Empty where no policy could judge the scene."""
    reason: str = ""
    """Why the policy was not followed."""
    shielded: bool = False


def waiting(reason: str) -> Decision:
    return Decision(SHORTEST_WAIT, False, np.empty(0, np.float32), reason)


class Driver:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.encode = ENCODERS[settings.driver.encoder].encode
        self.policy: OnnxPolicy | None = None
        self._shield = Shield(settings.vehicle, settings.driver.shield_gap)
        self.forget_tracks()

    def forget_tracks(self) -> None:
        self._tracks = Tracks()
        self._tracked: Scene | None = None

    def swap(self, policy: OnnxPolicy) -> None:
        policy.check_fits(self._settings.space)
        self.policy = policy

    def decide(self, observation: np.ndarray, episode: int, step: int, explore: bool) -> Decision:
        """Choose an action. Asking twice gives the same one, so a retry changes nothing."""
        if self.policy is None:
            return waiting("no policy")
        try:
            values = self.policy.q_values(observation[None])[0]
        except InputError as error:
            return waiting(str(error))
        if not np.isfinite(values).all():
            return waiting("the policy's values are not finite")
        chance = self._settings.driver.exploration
        if explore:
            draw = uniform(self._settings.seed, Stream.EXPLORATION, episode, step)
            if draw < chance:
                return Decision(int(draw / chance * len(values)), True, values)
        return Decision(int(values.argmax()), False, values)

    def shielded(self, decision: Decision, scene: Scene) -> Decision:
        """Turn a `go` into a wait if the shield vetoes it. Give it every scene, for the tracks."""
        if not self._vetoes(decision.action, scene):
            return decision
        reason = "the shield saw a conflict"
        return decision._replace(action=SHORTEST_WAIT, reason=reason, shielded=True)

    def behind_shield(self, decide: Decide) -> Decide:
        """Return any other policy with the shield's veto, if that is on."""

        def shielded(scene: Scene) -> int:
            return SHORTEST_WAIT if self._vetoes(action := decide(scene), scene) else action

        return shielded

    def _vetoes(self, action: int, scene: Scene) -> bool:
        if not self._settings.driver.shield:
            return False
        if scene is not self._tracked:
            self._tracks.add(scene.time, scene.objects)
            self._tracked = scene
        return action == GO and self._shield.vetoes(scene, self._tracks)

    def row(
        self,
        episode: int,
        step: int,
        before: np.ndarray,
        outcome: Outcome,
        after: np.ndarray,
        derived: bool = False,
    ) -> tuple[object, ...]:
        """Return one row of `Steps`."""
        reward = self._settings.reward.of(outcome)
        ending = outcome.result.terminated, outcome.result is Result.TIMEOUT
        return episode, step, before, outcome.action, reward, outcome.steps, after, *ending, derived
