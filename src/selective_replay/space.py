"""What a policy sees and does. Memory, learner and policy files must agree on it."""

from typing import NamedTuple

from selective_replay.driving.actions import ACTIONS
from selective_replay.driving.encoders import ENCODERS

NO_ENCODER = "none"


class Space(NamedTuple):
    encoder: str
    shape: tuple[int, ...]
    actions: tuple[str, ...]

    def __str__(self) -> str:
        if self.encoder == NO_ENCODER:
            return f"observations of shape {list(self.shape)} and {len(self.actions)} actions"
        return f"driving with the encoder {self.encoder}"


def driving_space(encoder: str) -> Space:
    return Space(encoder, ENCODERS[encoder].shape, ACTIONS)


def plain_space(shape: tuple[int, ...], actions: int) -> Space:
    """Return the space of an environment that gives its own observations."""
    return Space(NO_ENCODER, shape, tuple(map(str, range(actions))))
