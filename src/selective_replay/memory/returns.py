"""From one-step transitions to the transitions that are learned from, for many episodes at once."""

import numpy as np

from selective_replay.memory.fields import Columns
from selective_replay.memory.transitions import Transitions


def step_discounts(transitions: Transitions, discount: float) -> np.ndarray:
    """Return what multiplies the value of each next state: 0 only after a termination."""
    return np.where(
        transitions.terminated, 0.0, discount ** transitions.duration.astype(np.float64)
    )


def n_step_rows(transitions: Transitions, discount: float, n_step: int) -> Columns:
    """Return n-step transitions. None reaches beyond the end of its episode, or over a hole."""
    discounts, goes_on = step_discounts(transitions, discount), ~transitions.run_ends()
    reward, total_discount = transitions.reward.astype(np.float64), discounts.copy()
    last = np.arange(transitions.size)
    for _ in range(1, n_step):
        growing = goes_on[last].nonzero()[0]
        if not len(growing):
            break
        last[growing] = ahead = last[growing] + 1
        reward[growing] += total_discount[growing] * transitions.reward[ahead]
        total_discount[growing] *= discounts[ahead]
    return {
        "observation": transitions.observation,
        "action": transitions.action.astype(np.int64),
        "reward": reward.astype(np.float32),
        "discount": total_discount.astype(np.float32),
        "next_observation": transitions.next_observation[last],
        "derived": transitions.derived.astype(np.float32),
    }


def full_returns(transitions: Transitions, discount: float) -> np.ndarray:
    """Return the discounted sum of the rewards from each transition to the end of its run."""
    returns = transitions.reward.tolist()
    discounts = (step_discounts(transitions, discount) * ~transitions.run_ends()).tolist()
    for row in reversed(range(transitions.size - 1)):
        returns[row] += discounts[row] * returns[row + 1]
    return np.array(returns, np.float32)
