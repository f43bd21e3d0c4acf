"""The loss of one DQN update."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss

from selective_replay.learning.networks import forward
from selective_replay.settings.sections import LearnerSettings

CQL_TEMPERATURE = 0.1


class Tensors(NamedTuple):
    """A batch on the learner's device. Its reward and discount already span n actions."""

    observation: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor
    next_observation: Tensor
    derived: Tensor


def dqn_loss(
    online: nn.Sequential, target: nn.Sequential, batch: Tensors, settings: LearnerSettings
) -> tuple[Tensor, Tensor]:
    """Return the loss and the TD errors. Only the values that are learned have dropout."""
    with torch.no_grad():
        # Double DQN: one network chooses the next action, and the other values it.
        best = forward(online, batch.next_observation).argmax(1, keepdim=True)
        later = forward(target, batch.next_observation).gather(1, best).squeeze(1)
        wanted = batch.reward + batch.discount * later

    values = forward(online, batch.observation, training=True)
    taken = values.gather(1, batch.action[:, None]).squeeze(1)
    loss = huber_loss(taken, wanted)
    if settings.consistency:
        loss = loss + settings.consistency * huber_loss(values, forward(target, batch.observation))
    if settings.guard:
        # Conservative Q-learning (CQL): lower the actions that look best, and raise the recorded
        # one. Nobody chose a counterfactual action, so it says nothing of what was left untried.
        soft_maximum = CQL_TEMPERATURE * (values / CQL_TEMPERATURE).logsumexp(1)
        loss = loss + settings.guard * ((1 - batch.derived) * (soft_maximum - taken)).mean()
    return loss, taken.detach() - wanted
