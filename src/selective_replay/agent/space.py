"""What a policy sees and does. Memory, learner and policy files must agree on it."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from selective_replay.agent.actions import ACTIONS
from selective_replay.agent.encoders import ENCODERS

NO_ENCODER = "none"
MAX_POLICY_BYTES = 64 * 2**20


class Space(NamedTuple):
    encoder: str
    shape: tuple[int, ...]
    actions: tuple[str, ...]

    @property
    def has_risk(self) -> bool:
        """Whether its policies also predict the chance that going now collides."""
        return self.encoder == "objects"

    def weights(self, hidden: Sequence[int]) -> int:
        """Return the size of `q_network` with these layers, without loading torch to build it."""
        inputs, convolutions = math.prod(self.shape), 0
        outputs = len(self.actions) + self.has_risk
        if self.has_risk:
            inputs = self.shape[1]
        elif len(self.shape) == 3:
            channels, *sides = self.shape
            inputs = 32 * math.prod((side // 2 + 1) // 2 for side in sides)
            convolutions = 16 * (16 * channels + 1) + 32 * (9 * 16 + 1)
        widths = pairwise((inputs, *hidden, outputs))
        return convolutions + sum((before + 1) * after for before, after in widths)

    def __str__(self) -> str:
        if self.encoder == NO_ENCODER:
            return f"observations of shape {list(self.shape)} and {len(self.actions)} actions"
        return f"driving with the encoder {self.encoder}"


def driving_space(encoder: str) -> Space:
    return Space(encoder, ENCODERS[encoder].shape, ACTIONS)


def plain_space(shape: tuple[int, ...], actions: int) -> Space:
    """Return the space of an environment that gives its own observations."""
    return Space(NO_ENCODER, shape, tuple(map(str, range(actions))))
