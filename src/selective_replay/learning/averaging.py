"""A running average of the weights, which forgets more slowly than they do."""

from torch import Tensor

YOUNG_SPAN = 8
"""A young average covers about the last eighth of the updates, or it would keep the first guess."""


def move_average(average: Tensor, weights: Tensor, updates: int, span: int) -> None:
    """Take in the weights after this many updates. The average reaches about `span` back."""
    average.lerp_(weights, max(1 / span, YOUNG_SPAN / (updates + YOUNG_SPAN - 1)))
    flush_denormals(average, updates)


def flush_denormals(average: Tensor, updates: int) -> None:
    """A running average of zeros decays into denormals, which many CPUs are very slow with."""
    if updates % 100 == 0:
        average.masked_fill_(average.abs() < 1e-20, 0)
