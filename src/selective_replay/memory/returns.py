"""From the one-step rows of an episode to the rows that are learned from."""

import numpy as np

from selective_replay.memory.batch import Columns
from selective_replay.memory.steps import Steps


def step_discounts(episode: Steps, discount: float) -> np.ndarray:
    """Return what multiplies the value of each row's next state: 0 only after a termination."""
    return np.where(episode.terminated, 0.0, discount ** episode.duration.astype(np.float64))


def n_step_rows(episode: Steps, discount: float, n_step: int) -> Columns:
    """Return rows that look up to `n_step` actions ahead, and never beyond the last one."""
    discounts = step_discounts(episode, discount)
    reward, total_discount = episode.reward.astype(np.float64), discounts.copy()
    for ahead in range(1, min(n_step, episode.size)):
        reward[:-ahead] += total_discount[:-ahead] * episode.reward[ahead:]
        total_discount[:-ahead] *= discounts[ahead:]
    last = np.minimum(np.arange(episode.size) + n_step - 1, episode.size - 1)
    return {
        "observation": episode.observation,
        "action": episode.action.astype(np.int64),
        "reward": reward.astype(np.float32),
        "discount": total_discount.astype(np.float32),
        "next_observation": episode.next_observation[last],
    }


def full_returns(episode: Steps, discount: float) -> np.ndarray:
    """Return the discounted sum of the rewards from each row to the last."""
    returns, discounts = episode.reward.tolist(), step_discounts(episode, discount).tolist()
    for row in reversed(range(episode.size - 1)):
        returns[row] += discounts[row] * returns[row + 1]
    return np.array(returns, np.float32)
