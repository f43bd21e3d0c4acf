"""The loss of one DQN update."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, huber_loss

from selective_replay.crossing.actions import GO
from selective_replay.learning.networks import Judgement, ObjectNetwork, forward
from selective_replay.settings.sections import LearnerSettings

CQL_TEMPERATURE = 0.1

QFunction = Callable[[Tensor], Tensor]


class Tensors(NamedTuple):
    """A batch on the learner's device. Its reward and discount already span n actions."""

    observation: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor
    next_observation: Tensor
    derived: Tensor
    collided: Tensor | None = None
    """Only for a network that predicts a risk."""


def dqn_loss(
    online: nn.Sequential, target: nn.Sequential, batch: Tensors, settings: LearnerSettings
) -> tuple[Tensor, Tensor]:
    """Return the loss and the TD errors. Only the values that are learned have dropout."""
    wanted = _td_targets(partial(forward, online), partial(forward, target), batch)
    values = forward(online, batch.observation, training=True)
    taken = values.gather(1, batch.action[:, None]).squeeze(1)
    loss = huber_loss(taken, wanted)
    if settings.consistency:
        loss = loss + settings.consistency * huber_loss(values, forward(target, batch.observation))
    if settings.guard:
        loss = loss + settings.guard * _conservative(values, taken, batch)
    return loss, taken.detach() - wanted


def risk_loss(
    online: ObjectNetwork, target: ObjectNetwork, batch: Tensors, settings: LearnerSettings
) -> tuple[Tensor, Tensor]:
    """The same TD loss, and the cross-entropy of each `go`'s predicted risk with its outcome."""
    assert batch.collided is not None
    wanted = _td_targets(online, target, batch)
    judgement = online.judge(batch.observation, training=True)
    collided, went = batch.collided[:, None].float(), (batch.action == GO)[:, None].float()
    # The outcome stands in for the risk here, or Huber's loss would make light of rare crashes.
    taken = online.q_values(collided, judgement).gather(1, batch.action[:, None]).squeeze(1)
    loss = huber_loss(taken, wanted)
    loss = loss + binary_cross_entropy_with_logits(judgement.log_odds, collided, went)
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
def _td_targets(online: QFunction, target: QFunction, batch: Tensors) -> Tensor:
    """Double DQN: one network chooses the next action, and the other values it."""
    best = online(batch.next_observation).argmax(1, keepdim=True)
    later = target(batch.next_observation).gather(1, best).squeeze(1)
    return batch.reward + batch.discount * later


def _conservative(values: Tensor, taken: Tensor, batch: Tensors) -> Tensor:
    """Conservative Q-learning (CQL): lower the actions that look best, and raise the recorded one.

    Nobody chose a counterfactual action, so it says nothing of what was left untried.
    """
    soft_maximum = CQL_TEMPERATURE * (values / CQL_TEMPERATURE).logsumexp(1)
    return ((1 - batch.derived) * (soft_maximum - taken)).mean()
