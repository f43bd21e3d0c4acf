"""Random numbers that depend on where they are used, not on what was drawn before.

A resumed run, a retried message and the ROS graph therefore all see the same ones.
"""

import struct
from enum import IntEnum
from hashlib import blake2b


class Stream(IntEnum):
    TRAINING_TRAFFIC = 0
    TEST_TRAFFIC = 1
    EXPLORATION = 2
    HOLDING_OUT = 3
    DROPOUT = 4


def uniform(seed: int, stream: Stream, episode: int, step: int = 0) -> float:
    """Return a number from 0 up to, but not including, 1."""
    digest = blake2b(struct.pack("<4Q", seed, stream, episode, step), digest_size=6).digest()
    return int.from_bytes(digest, "little") / 2**48


def traffic_seed(seed: int, episode: int, test: bool) -> int:
    """Return SUMO's seed: even for training and odd for tests, so that the two never meet."""
    stream = Stream.TEST_TRAFFIC if test else Stream.TRAINING_TRAFFIC
    return 2 * int(uniform(seed, stream, episode) * 2**30) + test
