"""The loss of one DQN update."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, huber_loss

from selective_replay.crossing.actions import GO
from selective_replay.crossing.counterfactuals import unpacked
from selective_replay.learning.networks import Judgement, Network, ObjectNetwork
from selective_replay.memory.fields import Batch
from selective_replay.settings.sections import LearnerSettings
from selective_replay.settings.spaces import Space

CQL_TEMPERATURE = 0.1


class Tensors(NamedTuple):
    """A batch on the learner's device. Its reward and discount already span n actions."""

    observation: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor
    next_observation: Tensor
    derived: Tensor
    weight: Tensor
    """What undoes the memory's preference for rare outcomes."""
    known: Tensor
    """For each action whose risk is predicted, whether its outcome is known here."""
    collided: Tensor

    @classmethod
    def of(cls, batch: Batch, space: Space, device: torch.device) -> "Tensors":
        known = collided = np.zeros((len(batch), 0))
        if space.closed_loop:
            known, collided = unpacked(batch.alternatives)
        elif space.risks:
            known, collided = batch.action[:, None] == GO, batch.collided[:, None]
        weight = vars(batch).get("weight", np.ones(len(batch)))
        columns = [getattr(batch, name) for name in cls._fields[:-3]]
        columns += [each.astype(np.float32) for each in (weight, known, collided)]
        return cls(*(torch.from_numpy(column).to(device) for column in columns))


def dqn_loss(
    online: nn.Sequential, target: nn.Sequential, batch: Tensors, settings: LearnerSettings
) -> tuple[Tensor, Tensor]:
    """Return the loss and the TD errors. Only the values that are learned have dropout.

    The batch's weights are not used. All values are bootstrapped from the few transitions that end
    an episode, and with their true share of the weight those teach next to nothing.
    """
    wanted = _td_targets(online, target, batch)
    values = online(batch.observation)
    taken = values.gather(1, batch.action[:, None]).squeeze(1)
    loss = huber_loss(taken, wanted)
    if settings.consistency:
        loss = loss + settings.consistency * huber_loss(values, target(batch.observation))
    if settings.guard:
        loss = loss + settings.guard * _conservative(values, taken, batch)
    return loss, taken.detach() - wanted


def risk_loss(
    online: ObjectNetwork, target: ObjectNetwork, batch: Tensors, settings: LearnerSettings
) -> tuple[Tensor, Tensor]:
    """The same TD loss, and the cross-entropy of each predicted risk with its known outcome."""
    wanted = _td_targets(online, target, batch)
    judgement = online.judge(batch.observation)
    # The outcome stands in for the risk here, or Huber's loss would make light of rare crashes.
    taken = online.q_values(batch.collided, judgement).gather(1, batch.action[:, None]).squeeze(1)
    weights = batch.weight[:, None] * batch.known
    surprise = binary_cross_entropy_with_logits(
        judgement.log_odds, batch.collided, weights, reduction="sum"
    )
    loss = (batch.weight @ huber_loss(taken, wanted, reduction="none") + surprise) / len(taken)
    if settings.consistency:
        steady = target.judge(batch.observation).log_odds.sigmoid()
        drift = binary_cross_entropy_with_logits(judgement.log_odds, steady)
        loss = loss + settings.consistency * drift
    if settings.guard:
        # Only the risk can make a recorded wait the best action.
        fixed = Judgement(*(each.detach() for each in judgement))
        values = online.q_values(judgement.log_odds.sigmoid(), fixed)
        chosen = values.gather(1, batch.action[:, None]).squeeze(1)
        loss = loss + settings.guard * _conservative(values, chosen, batch)
    return loss, taken.detach() - wanted


@torch.no_grad()
def _td_targets(online: Network, target: Network, batch: Tensors) -> Tensor:
    """Double DQN: one network chooses the next action, and the other values it."""
    if not batch.next_observation.numel():  # Counterfactuals run to their end.
        return batch.reward
    best = online.eval()(batch.next_observation).argmax(1, keepdim=True)
    online.train()
    return batch.reward + batch.discount * target(batch.next_observation).gather(1, best).squeeze(1)


def _conservative(values: Tensor, taken: Tensor, batch: Tensors) -> Tensor:
    """Conservative Q-learning (CQL): lower the actions that look best, and raise the recorded one.

    Nobody chose a counterfactual action, so it says nothing of what was left untried.
    """
    soft_maximum = CQL_TEMPERATURE * (values / CQL_TEMPERATURE).logsumexp(1)
    return ((1 - batch.derived) * (soft_maximum - taken)).mean()
