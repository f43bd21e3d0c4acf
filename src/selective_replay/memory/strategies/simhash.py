"""How often transitions like a given one have come, in a table of fixed size."""

import hashlib
import math

import numpy as np

BITS = 12
COUNTERS = 12_289  # A prime, of about three for each bucket.
SCATTER = 2_654_435_761
"""Knuth's multiplier. Without it, kinds would share the counters of neighbouring, busy buckets."""
MOST = np.iinfo(np.uint16).max
_PLACE_VALUES = 2 ** np.arange(BITS)


class SimHash:
    """Hyperplanes through the origin put similar observations into one bucket, with one count.

    Saved counts depend on the hyperplanes, which is why they come from a hash and not from NumPy.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        noise = hashlib.shake_256(b"planes").digest(math.prod(shape) * BITS)
        self._hyperplanes = np.frombuffer(noise, np.uint8).reshape(-1, BITS) - np.float32(127.5)
        self.counts = np.zeros(COUNTERS, np.uint16)

    @staticmethod
    def nbytes(shape: tuple[int, ...]) -> int:
        return 2 * COUNTERS + 4 * BITS * math.prod(shape)

    def count(self, observations: np.ndarray, kinds: list[int]) -> list[int]:
        """Count each one in, and return how many of its bucket and kind have come by then."""
        sides = observations.reshape(len(kinds), -1).dot(self._hyperplanes) > 0
        counts, found = self.counts.data, []
        for bucket, kind in zip(sides.dot(_PLACE_VALUES).tolist(), kinds, strict=True):
            counter = (bucket + (kind << BITS)) * SCATTER % 2**32 % COUNTERS
            counts[counter] = count = min(counts[counter] + 1, MOST)
            found.append(count)
        return found
