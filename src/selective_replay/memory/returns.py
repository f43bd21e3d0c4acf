"""From one-step rows to the rows that are learned from, for many episodes at once."""

import numpy as np

from selective_replay.memory.batch import Columns
from selective_replay.memory.steps import Steps


def step_discounts(steps: Steps, discount: float) -> np.ndarray:
    """Return what multiplies the value of each row's next state: 0 only after a termination."""
    return np.where(steps.terminated, 0.0, discount ** steps.duration.astype(np.float64))


def n_step_rows(steps: Steps, discount: float, n_step: int) -> Columns:
    """Return rows that look up to `n_step` actions ahead, and never beyond the end of a run."""
    discounts, goes_on = step_discounts(steps, discount), ~steps.run_ends()
    reward, total_discount = steps.reward.astype(np.float64), discounts.copy()
    last = np.arange(steps.size)
    for _ in range(1, n_step):
        growing = goes_on[last].nonzero()[0]
        if not len(growing):
            break
        last[growing] = ahead = last[growing] + 1
        reward[growing] += total_discount[growing] * steps.reward[ahead]
        total_discount[growing] *= discounts[ahead]
    return {
        "observation": steps.observation,
        "action": steps.action.astype(np.int64),
        "reward": reward.astype(np.float32),
        "discount": total_discount.astype(np.float32),
        "next_observation": steps.next_observation[last],
        "derived": steps.derived.astype(np.float32),
    }


def full_returns(steps: Steps, discount: float) -> np.ndarray:
    """Return the discounted sum of the rewards from each row to the end of its run."""
    returns = steps.reward.tolist()
    discounts = (step_discounts(steps, discount) * ~steps.run_ends()).tolist()
    for row in reversed(range(steps.size - 1)):
        returns[row] += discounts[row] * returns[row + 1]
    return np.array(returns, np.float32)
