"""The memory gives back what it was given, also when it is copied."""

import copy
import pickle

import numpy as np
import pytest

from selective_replay import InputError, ReplayMemory

from tests.support.helpers import numbered_rows


def rows(start, stop):
    ranks = np.arange(start, stop, dtype=np.float32)
    return numbered_rows(start, stop, td_error=ranks, returns=ranks)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
@pytest.mark.parametrize("before", [0, 5, 200])
@pytest.mark.parametrize(
    "strategy", ["stratified", "distribution", "coverage", "surprise", "reward"]
)
def test_a_copy_goes_on_as_the_original_does(duplicate, before, strategy):
    memory = ReplayMemory((3,), fifo=10, episodic=40, strategy=strategy)
    memory.add(**rows(0, before))
    twin = duplicate(memory)
    for each in (memory, twin):
        each.add(**rows(before, 400))
    np.testing.assert_equal(vars(twin.sample(100)), vars(memory.sample(100)))


@pytest.mark.parametrize(
    "values",
    [
        np.array([1700000050.2]),
        np.array([2**64 - 1], np.uint64),
        np.array([True]),
        np.array([[0.1, 2]], np.float16),
        np.array([255], np.uint8),
    ],
    ids=lambda values: str(values.dtype),
)
def test_a_further_column_keeps_its_type_and_its_values(values):
    memory = ReplayMemory((3,), fifo=1, episodic=1)
    memory.add(**numbered_rows(0, 1, extra=values))
    found = memory.sample(1).extra
    assert (found.dtype, found.tolist()) == (values.dtype, values.tolist())


@pytest.mark.parametrize(
    ("first", "later"), [(np.float32(1), 0.1), (np.uint8(1), 256), (1.0, 2**53 + 1)]
)
def test_a_value_that_its_column_would_change_is_refused(first, later):
    memory = ReplayMemory((3,), fifo=1, episodic=1)
    memory.add(**numbered_rows(0, 1, extra=[first]))
    with pytest.raises(InputError, match="extra"):
        memory.add(**numbered_rows(1, 2, extra=[later]))
    assert memory.offered == 1
