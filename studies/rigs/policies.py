"""Policies that are made, and not learned."""

from collections.abc import Sequence

import torch

from selective_replay.agent.onnx_policy import policy_metadata
from selective_replay.settings.spaces import driving_space
from selective_replay.learning.export import export_onnx
from selective_replay.learning.networks import ObjectNetwork, q_network


def constant_policy(values: Sequence[float], version: int = 1, encoder: str = "objects") -> bytes:
    """Return a real ONNX policy with the same Q-values in every scene, and next to no risk."""
    space = driving_space(encoder)
    network = q_network(space.shape, len(values), [4], 0.0)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.zero_()
        if isinstance(network, ObjectNetwork):
            network.risk.bias -= 50
            network.values.bias[1] = 64  # Its softplus is itself.
            network.costs.zero_()
            network.costs[1] = -torch.tensor(values) / 64
        else:
            network[-1].bias.copy_(torch.tensor(values))
    return export_onnx(network, space.shape, policy_metadata(space, version))
