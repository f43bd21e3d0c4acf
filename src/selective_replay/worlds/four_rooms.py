"""The grid world of the paper: four rooms, joined by doors."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from numpy.typing import NDArray

from selective_replay.errors import unknown

SIZE = 7
WALL = SIZE // 2
DOORS = {(WALL, 1), (WALL, 5), (1, WALL), (5, WALL)}
CORNERS = {"north_east": (0, WALL + 1), "south_west": (WALL + 1, 0), "south_east": (WALL + 1,) * 2}
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
STEP_REWARD = -0.01

Observation = NDArray[np.float32]


class FourRoomsEnv(gymnasium.Env[Observation, Any]):
    """Walk from a random cell of the north-west room to a random cell of `goal_room`.

    Actions: north, east, south, west. A step into a wall goes nowhere.
    Observations: the agent's row and column, then the goal's, each one-hot over 7.
    Rewards: +1 at the goal, and -0.01 for each other step.
    Endings: the goal terminates. `gymnasium.make` truncates after 100 steps.
    Info: `is_success`.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": []}  # type: ignore[misc]

    def __init__(self, goal_room: str = "south_east") -> None:
        if goal_room not in CORNERS:
            raise unknown("room", goal_room, CORNERS)
        self._corner = CORNERS[goal_room]
        self.observation_space = gymnasium.spaces.Box(0, 1, (4 * SIZE,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        row, column, down, across = self.np_random.integers(WALL, size=4).tolist()
        self._agent, self._goal = (row, column), (self._corner[0] + down, self._corner[1] + across)
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        down, across = MOVES[action]
        cell = self._agent[0] + down, self._agent[1] + across
        if min(cell) >= 0 and max(cell) < SIZE and (WALL not in cell or cell in DOORS):
            self._agent = cell
        arrived = self._agent == self._goal
        reward = 1.0 if arrived else STEP_REWARD
        return self._observation(), reward, arrived, False, {"is_success": arrived}

    def _observation(self) -> Observation:
        observation = np.zeros(4 * SIZE, np.float32)
        for part, value in enumerate((*self._agent, *self._goal)):
            observation[part * SIZE + value] = 1
        return observation
