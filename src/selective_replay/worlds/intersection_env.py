"""A task as a Gymnasium environment."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from numpy.typing import NDArray

from selective_replay.agent.encoders import ENCODERS
from selective_replay.crossing.actions import ACTIONS, LONGEST_WAIT, Result, check_action, reward_of
from selective_replay.errors import unknown
from selective_replay.settings.documents import validate
from selective_replay.settings.sections import RewardSettings, SimSettings, VehicleSettings
from selective_replay.settings.spaces import DRIVING_SPACES
from selective_replay.worlds.driving import DrivingWorld
from selective_replay.worlds.tasks import load_junction

Observation = NDArray[np.float32]


class IntersectionEnv(gymnasium.Env[Observation, Any]):
    """A car at rest at a stop line decides when to cross.

    Actions: 0 goes, which ends the episode; 1 to 4 wait for 1, 2, 4 or 8 steps of 0.2 s.
    Observations: the scene, as `encoder` gives it.
    Rewards: +1 for getting through, -1 for a collision, and -0.01 for each step.
    Endings: getting through or colliding terminates; waiting until `timeout` truncates.
    Info: `steps` that the action took, for discounting; at the end, `result` (`success`,
    `collision` or `timeout`, which includes getting through too late) and `seconds`.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": []}  # type: ignore[misc]

    def __init__(
        self,
        task: str = "forward",
        encoder: str = "path_time",
        backend: str = "libsumo",
        timeout: float = 20.0,
    ) -> None:
        spaces = {name: each for name, each in DRIVING_SPACES.items() if not each.closed_loop}
        if encoder not in spaces:
            raise unknown("encoder", encoder, spaces)
        self._task = load_junction(str(task))
        self._encode, space = ENCODERS[encoder].encode, spaces[encoder]
        self._rewards = RewardSettings()
        self._world = DrivingWorld(
            validate(SimSettings, {"backend": backend, "timeout": timeout}), VehicleSettings()
        )
        self.observation_space = gymnasium.spaces.Box(*space.bounds, space.shape, np.float32)
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        # Even, like all training traffic: `evaluate` uses the odd seeds.
        traffic = 2 * int(self.np_random.integers(2**30))
        return self._encode(self._world.reset(self._task, traffic)), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        check_action(action, LONGEST_WAIT)
        outcome, scene = self._world.step(int(action))
        info: dict[str, Any] = {"steps": outcome.steps}
        if outcome.result is not Result.ONGOING:
            result, seconds, *_ = self._world.verdict()
            info |= {"result": result.name.lower(), "seconds": seconds}
        ending = outcome.result.terminated, outcome.result is Result.TIMEOUT
        return self._encode(scene), reward_of(outcome, self._rewards), *ending, info

    def close(self) -> None:
        self._world.close()
