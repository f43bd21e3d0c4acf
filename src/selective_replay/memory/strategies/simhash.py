"""How often rows like a given one have come, in a table of fixed size."""

import hashlib
import math

import numpy as np

PLANES = 12
COUNTERS = 12_289  # A prime, of about three for each cell.
SCATTER = 2_654_435_761
"""Knuth's multiplier. Without it, kinds would share the counters of neighbouring, busy cells."""
MOST = np.iinfo(np.uint16).max
_BITS = 2 ** np.arange(PLANES)


class SimHash:
    """Planes through the origin cut observations into cells, so that similar ones share a count.

    Saved counts depend on these planes, which is why they come from a hash and not from NumPy.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        noise = hashlib.shake_256(b"planes").digest(math.prod(shape) * PLANES)
        self._planes = np.frombuffer(noise, np.uint8).reshape(-1, PLANES) - np.float32(127.5)
        self.counts = np.zeros(COUNTERS, np.uint16)

    @staticmethod
    def nbytes(shape: tuple[int, ...]) -> int:
        return 2 * COUNTERS + 4 * PLANES * math.prod(shape)

    def count(self, observations: np.ndarray, kinds: list[int]) -> list[int]:
        """Count each row in, and return how many of its cell and kind have come by then."""
        sides = observations.reshape(len(kinds), -1).dot(self._planes) > 0
        counts, found = self.counts.data, []
        for cell, kind in zip(sides.dot(_BITS).tolist(), kinds, strict=True):
            counter = (cell + (kind << PLANES)) * SCATTER % 2**32 % COUNTERS
            counts[counter] = count = min(counts[counter] + 1, MOST)
            found.append(count)
        return found
