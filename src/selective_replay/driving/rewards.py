"""What an outcome is worth."""

import numpy as np
from pydantic import Field

from selective_replay.documents import Real, Section
from selective_replay.driving.actions import Outcome, Result


class Rewards(Section):
    success: Real = Field(default=1.0, ge=-1e6, le=1e6)
    """Reward for getting through."""
    collision: Real = Field(default=-1.0, ge=-1e6, le=1e6)
    """Reward for a collision."""
    step: Real = Field(default=-0.01, ge=-1e6, le=1e6)
    """Reward for each 0.2 s that passes."""

    def of(self, outcome: Outcome) -> float:
        ending = {Result.SUCCESS: self.success, Result.COLLISION: self.collision}
        return ending.get(outcome.result, 0.0) + self.step * outcome.steps

    def is_collision(self, reward: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Tell how crossings ended from their rewards, which is all that a transition keeps."""
        ending = reward - self.step * steps
        return np.abs(ending - self.collision) < np.abs(ending - self.success)
