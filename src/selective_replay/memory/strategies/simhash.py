"""How often transitions like a given one have come, in a table of fixed size."""

import hashlib
import math
from typing import TypeVar

import numpy as np

BITS = 12
COUNTERS = 12_289  # A prime, of about three for each bucket.
SCATTER = 2_654_435_761
"""Knuth's multiplier. Without it, kinds would share the counters of neighbouring, busy buckets."""
MOST = np.iinfo(np.uint16).max
_PLACE_VALUES = 2 ** np.arange(BITS, dtype=np.float32)

Whole = TypeVar("Whole", int, np.ndarray)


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

    def buckets_of(self, observations: np.ndarray) -> np.ndarray:
        sides = observations.reshape(-1, len(self._hyperplanes)).dot(self._hyperplanes) > 0
        return sides.dot(_PLACE_VALUES).astype(np.int64)

    def count(self, counter: int) -> int:
        """Count one in, and return how many have come by then."""
        counts = self.counts.data
        counts[counter] = count = min(counts[counter] + 1, MOST)
        return count

    def count_many(self, counters: np.ndarray) -> np.ndarray:
        order = counters.astype(np.uint16).argsort(kind="stable")
        counters, turns = counters[order], np.arange(len(order))
        is_first = np.append(True, counters[1:] != counters[:-1])
        earlier = turns - np.maximum.accumulate(turns * is_first)
        found = np.empty(len(order), np.uint16)
        # Where an index repeats, NumPy keeps the last value.
        self.counts[counters] = found[order] = np.minimum(self.counts[counters] + earlier + 1, MOST)
        return found


def counter_of(bucket: Whole, kind: Whole) -> Whole:
    """Return where transitions of this bucket and kind are counted."""
    return ((bucket + (kind << BITS)) * SCATTER & 2**32 - 1) % COUNTERS
