"""A memory without next observations, for transitions that are all terminal."""

import numpy as np
import pytest

from selective_replay import InputError, ReplayMemory
from selective_replay.memory.composition import Composition
from selective_replay.memory.file import MemoryFile
from selective_replay.memory.merging import continue_from, merge_kept
from selective_replay.memory.precision import PRECISIONS
from selective_replay.memory.strategies import STRATEGIES

from tests.support.helpers import numbered_rows


def new_memory(**options):
    usual = {"fifo": 7, "episodic": 20, "next_observations": False, "seed": 0}
    return ReplayMemory((3,), **usual | options)


def terminal_rows(start, stop):
    values = np.sin(np.arange(start, stop))
    flags = np.arange(start, stop, dtype=np.uint8)
    rows = numbered_rows(start, stop, td_error=values, returns=values, flags=flags)
    return rows | {"discount": 0 * flags, "next_observation": np.zeros((stop - start, 0))}


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_it_is_saved_loaded_and_merged(tmp_path, strategy, precision):
    memory, loaded, merged = (new_memory(strategy=strategy, precision=precision) for _ in "abc")
    (composition := Composition()).label_next(memory, "left")
    memory.add(**terminal_rows(0, 60))
    assert composition.count(memory, 1)["rows"] == {"left": 20}
    memory.save(tmp_path / "snapshot")
    MemoryFile(tmp_path / "file").save(memory, {})
    MemoryFile(tmp_path / "file").load(loaded)
    merge_kept(merged, [memory])
    continue_from(merged, 60, memory)
    batches = []
    for each in (merged, memory, loaded, ReplayMemory.load(tmp_path / "snapshot")):
        each.add(**terminal_rows(60, 70))
        batches.append(vars(batch := each.sample(50)))
        assert batch.next_observation.shape == (50, 0)
        assert np.array_equal(batch.flags, batch.observation[:, 0])
    np.testing.assert_equal(batches[2:], [batches[1]] * 2)


def test_a_budget_holds_twice_the_transitions():
    both, one = (ReplayMemory((8, 48), budget="2MB", next_observations=n) for n in (True, False))
    assert one.episodic.capacity > 1.95 * both.episodic.capacity
    assert one.nbytes <= 2_000_000


def test_next_observations_are_not_dropped_in_silence(tmp_path):
    with pytest.raises(InputError, match=r"next_observation has shape \(5, 3\)"):
        new_memory().add(**numbered_rows(0, 5))
    (whole := new_memory(next_observations=True)).add(**numbered_rows(0, 5))
    MemoryFile(tmp_path / "file").save(whole, {})
    with pytest.raises(InputError, match=r"next_observation has shape \(3,\)"):
        MemoryFile(tmp_path / "file").load(new_memory())
    with pytest.raises(InputError, match=r"next_observation has shape \(3,\)"):
        merge_kept(new_memory(), [whole])
