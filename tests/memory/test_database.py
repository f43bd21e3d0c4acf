import sqlite3
from contextlib import closing

import numpy as np
import pytest
from helpers import numbered_rows

from selective_replay import InputError, ReplayMemory
from selective_replay.memory.database import MemoryFile
from selective_replay.memory.precision import PRECISIONS
from selective_replay.memory.strategies import STRATEGIES


def new_memory(strategy="distribution", precision="float32"):
    storage = {"precision": precision, "observation_range": (-1, 200)}
    return ReplayMemory((3,), fifo=7, episodic=20, strategy=strategy, seed=0, **storage)


def feed(memory, start, stop):
    values = np.sin(np.arange(start, stop))
    rows = numbered_rows(start, stop, td_error=values, returns=values)
    memory.add(**rows | {"observation": np.sin(rows["observation"])})


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("stop", [0, 5, 90])
@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_loaded_memory_goes_on_exactly_like_the_saved_one(tmp_path, strategy, stop, precision):
    saved, loaded = (new_memory(strategy, precision) for _ in "ab")
    file = MemoryFile(tmp_path / "m")
    for start, end in ((0, stop // 2), (stop // 2, stop)):
        feed(saved, start, end)
        file.save(saved, {"note": end})
    assert MemoryFile(tmp_path / "m").load(loaded) == {"note": stop}
    assert len(loaded) == len(saved)
    for memory in (saved, loaded):
        feed(memory, stop, stop + 15)
    np.testing.assert_equal(vars(loaded.sample(300)), vars(saved.sample(300)))


@pytest.fixture
def path(tmp_path):
    memory = new_memory()
    feed(memory, 0, 50)
    MemoryFile(tmp_path / "m").save(memory, {})
    return tmp_path / "m"


def test_a_save_that_fails_half_way_leaves_the_one_before(path):
    memory, file = new_memory(), MemoryFile(path)
    file.load(memory)
    before = memory.episodic.contents().id
    feed(memory, 50, 500)
    with pytest.raises(TypeError):
        file.save(memory, {("not", "JSON"): 1})
    MemoryFile(path).load(loaded := new_memory())
    assert np.array_equal(loaded.episodic.contents().id, before)


def test_a_newer_format_is_refused_by_name(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format 99"):
        MemoryFile(path).load(new_memory())


def test_a_cut_file_is_named_and_left_alone(path):
    path.write_bytes(cut := path.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        MemoryFile(path).load(new_memory())
    assert path.read_bytes() == cut
