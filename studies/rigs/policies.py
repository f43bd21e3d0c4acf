"""Policies that are made, and not learned."""

from collections.abc import Sequence

import torch

from selective_replay.agent.onnx_policy import policy_metadata
from selective_replay.learning.export import Exporter
from selective_replay.learning.networks import ObjectNetwork, q_network
from selective_replay.settings.spaces import driving_space


def constant_policy(
    values: Sequence[float], version: int = 1, encoder: str = "encounters"
) -> bytes:
    """Return a real ONNX policy with the same Q-values in every scene, and next to no risk.

    One that decides at every step has a value for each of the first four, and is sure to collide
    with every manoeuvre but braking unless going has the highest value.
    """
    space = driving_space(encoder)
    goes, values = values[0] >= max(values), values[: len(space.actions)]
    network = q_network(space, [4], 0.0)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.zero_()
        if isinstance(network, ObjectNetwork):
            network.risk.bias -= 50
            if space.closed_loop and not goes:
                network.risk.bias[:-1] += 100
            network.values.bias[1] = 64  # Its softplus is itself.
            network.costs.zero_()
            network.costs[space.risks] = -torch.tensor(values) / 64
        else:
            network[-1].bias.copy_(torch.tensor(values))
    return Exporter(network, space).model(policy_metadata(space, version))
