"""From a scene to a decision: the encoder, then the policy, then the shield."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from selective_replay.agent.baselines import first_to_arrive
from selective_replay.agent.encoders import ENCODERS
from selective_replay.agent.encounters import Encoded, encode_scene
from selective_replay.agent.onnx_policy import OnnxPolicy, Prediction
from selective_replay.agent.paper import unasked
from selective_replay.agent.peeking import Peeking
from selective_replay.crossing.actions import BRAKE, CREEP, GO, Decision
from selective_replay.crossing.machine import AT_THE_LINE, COMFORTABLE
from selective_replay.crossing.manoeuvres import ADVANCE_SECONDS
from selective_replay.crossing.motion import with_vehicle
from selective_replay.errors import InputError
from selective_replay.scene.scene import Scene
from selective_replay.scene.tracks import Tracks
from selective_replay.seeds import Stream, uniform
from selective_replay.settings.sections import DriverSettings, VehicleSettings
from selective_replay.settings.spaces import Space

Percept = Scene | np.ndarray
"""What a world shows: a scene, or an observation that needs no encoder."""
Policy = OnnxPolicy | Callable[[Any], int | Decision]
"""A Q-network, or a rule from percepts to actions, such as a baseline."""

ACTION_OF_MANOEUVRE = GO, GO, CREEP, BRAKE
TOO_RISKY = "the risk of going is too high"
BETTER_TO_WAIT = "the policy would rather wait"


class Shield(Protocol):
    def safest(self, scene: Scene, decision: Decision) -> Decision: ...


def waiting(reason: str) -> Decision:
    """Return the decision of a driver that cannot judge the scene."""
    return Decision(BRAKE, reason=reason, faulty=True)


def _can_put_off_going(scene: Scene) -> bool:
    """Far from the line, a doubtful `go` gains nothing, and would often be taken back."""
    assert scene.braking
    speed = max(0.0, scene.ego.speed)
    needed = scene.braking.distance(speed) / COMFORTABLE + speed * ADVANCE_SECONDS
    return not scene.going and scene.stop_line > max(needed, AT_THE_LINE)


def check_max_risk(max_risk: float, space: Space) -> None:
    if not space.risks and max_risk != DriverSettings().max_risk:
        raise InputError(f"driver.max_risk has no effect on {space}: leave it out")


class Agent:
    def __init__(
        self,
        space: Space,
        settings: DriverSettings,
        vehicle: VehicleSettings,
        seed: int = 0,
        shield: Shield | None = None,
    ) -> None:
        assert bool(shield) == settings.shield
        self.space, self._epsilon, self._seed = space, settings.exploration, seed
        self._max_risk, self._vehicle, self._shield = settings.max_risk, vehicle, shield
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
        self._encoded: tuple[Scene, Encoded] | None = None
        self._peeking = Peeking(self._shield.safest if self._shield else None)

    def observe(self, percept: Percept) -> np.ndarray:
        if not isinstance(percept, Scene):
            return percept
        return self._encode(self._follow(percept)).observations[0]

    def decide(
        self, percept: Percept, episode: int = 0, step: int = 0, explore: bool = False
    ) -> Decision:
        """Asking twice gives the same decision. Give it every scene, for its tracks."""
        draw = uniform(self._seed, Stream.EXPLORATION, episode, step) if explore else 1.0
        if not isinstance(percept, Scene):
            return self._choose(percept, draw)
        scene, choose = self._follow(percept), partial(self._choose, draw=draw)
        asks_again = self._shield or (self.space.closed_loop and self.policy_version)
        if asks_again and scene.closed_loop:
            return self._peeking.decide(scene, choose)._replace(revocable=True)
        decision = self._shield.safest(scene, choose(scene)) if self._shield else choose(scene)
        return decision._replace(revocable=False)

    def _encode(self, scene: Scene) -> Encoded:
        if self._encoded and self._encoded[0] is scene:
            return self._encoded[1]
        if self.space.closed_loop:
            encoded = encode_scene(scene)
        else:
            encoded = Encoded(ENCODERS[self.space.encoder].encode(scene)[None], np.empty(0))
        self._encoded = scene, encoded
        return encoded

    def _follow(self, scene: Scene) -> Scene:
        """Return it with what its publisher has left out, from the tracks and the settings."""
        if scene is not self._given:
            self._tracks.add(scene.time, scene.objects)
            tracked = self._tracks.completed(scene.objects)
            whole = scene if tracked is scene.objects else replace(scene, objects=tracked)
            self._given, self._scene = scene, with_vehicle(whole, self._vehicle)
        return self._scene

    def _choose(self, percept: Percept, draw: float) -> Decision:
        """Epsilon-greedy, under `max_risk`. Whatever goes wrong, the vehicle waits."""
        scene = percept if isinstance(percept, Scene) else None
        if (policy := self._policy) is None:
            return waiting("no policy")
        if not isinstance(policy, OnnxPolicy):
            chosen = policy(scene or percept)
            return chosen if isinstance(chosen, Decision) else Decision(chosen)
        if scene and not self.space.closed_loop and (decision := unasked(scene)):
            return decision
        try:
            seen = (
                self._encode(percept).observations if isinstance(percept, Scene) else percept[None]
            )
            prediction = policy.predict(seen)
        except InputError as error:
            return waiting(str(error))
        if not np.isfinite(values := prediction.q_values[0]).all():
            return waiting("the policy's values are not finite")
        final = not (scene and scene.closed_loop) or _can_put_off_going(scene)
        under_way = bool(scene and scene.going and scene.stop_line < 0)
        action = int(prediction.best_actions(self._max_risk, final, under_way)[0])
        if exploratory := draw < self._epsilon:
            action = int(draw / self._epsilon * len(values))
        if self.space.closed_loop:
            action = BRAKE if final and action != GO else ACTION_OF_MANOEUVRE[action]
        risk = math.nan if prediction.risk is None else float(prediction.risk[0])
        decision = Decision(action, exploratory, values, risk=risk)
        if scene is None or action == GO or exploratory:
            return decision
        reason = TOO_RISKY if risk >= self._max_risk else BETTER_TO_WAIT
        return decision._replace(reason=reason, cause=self._cause(scene, prediction))

    def _cause(self, scene: Scene, prediction: Prediction) -> int | None:
        """Return the object that the policy finds riskiest, or else the first to reach the path."""
        if prediction.object_risks is None:
            return first_to_arrive(scene)
        shown = self._encode(scene).shown[0]
        row = shown[np.where(shown < 0, -np.inf, prediction.object_risks[0]).argmax()]
        return None if row < 0 else int(np.append(scene.objects.id, scene.hidden.id)[row])
