"""What a policy sees and does. Memory, learner and policy files must agree on it."""

from typing import Literal, NamedTuple

NO_ENCODER = "none"
MAX_POLICY_BYTES = 64 * 2**20
PAPER_ACTIONS = ("go", "wait_1", "wait_2", "wait_4", "wait_8")
MANOEUVRES = ("go", "advance", "creep", "brake")

NetworkKind = Literal["dense", "convolutional", "objects"]


class Space(NamedTuple):
    encoder: str
    shape: tuple[int, ...]
    actions: tuple[str, ...]
    network: NetworkKind = "dense"
    bounds: tuple[float, float] = (-1.0, 1.0)
    """Of an encoder's values."""
    risks: int = 0
    """For how many of the actions, from the first on, its policies predict a collision."""
    closed_loop: bool = False
    """Whether it decides at every step and learns from counterfactuals, which have no next state.

    Otherwise it has the paper's actions, and is asked only while the vehicle waits at the line.
    """

    def __str__(self) -> str:
        if self.encoder == NO_ENCODER:
            return f"observations of shape {list(self.shape)} and {len(self.actions)} actions"
        return f"driving with the encoder {self.encoder}"


DRIVING_SPACES = {
    space.encoder: space
    for space in (
        Space("encounters", (5, 67), MANOEUVRES, "objects", (-4.0, 4.0), 4, closed_loop=True),
        Space("objects", (6, 32), PAPER_ACTIONS, "objects", (-4.0, 4.0), risks=1),
        Space("path_time", (262,), PAPER_ACTIONS),
        Space("grid", (4, 18, 26), PAPER_ACTIONS, "convolutional", (-1.0, 2.0)),
    )
}


def driving_space(encoder: str) -> Space:
    return DRIVING_SPACES[encoder]


def plain_space(shape: tuple[int, ...], actions: int) -> Space:
    """Return the space of an environment that gives its own observations."""
    network: NetworkKind = "convolutional" if len(shape) == 3 else "dense"
    return Space(NO_ENCODER, shape, tuple(map(str, range(actions))), network)
