import sqlite3
from contextlib import closing

import numpy as np
import pytest

from selective_replay import InputError, ReplayMemory
from selective_replay.memory import tables
from selective_replay.memory.file import MemoryFile
from selective_replay.memory.precision import PRECISIONS
from selective_replay.memory.strategies import STRATEGIES
from selective_replay.persistence.disk import Disk

from tests.support.helpers import numbered_rows


def new_memory(strategy="distribution", precision="float32"):
    storage = {"precision": precision, "observation_range": (-1, 200)}
    return ReplayMemory((3,), fifo=7, episodic=20, strategy=strategy, seed=0, **storage)


def feed(memory, start, stop):
    values = np.sin(np.arange(start, stop))
    rows = numbered_rows(start, stop, td_error=values, returns=values)
    rows |= {"reward": values, "discount": rows["action"] < 3}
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


def test_a_cut_file_is_set_aside_and_the_copy_before_is_used(path, capsys):
    path.write_bytes(cut := path.read_bytes()[:5000])
    assert MemoryFile(path).load(memory := new_memory()) == {}
    assert memory.offered == 50
    assert "m is damaged" in capsys.readouterr().err
    assert path.with_name("m.damaged-1").read_bytes() == cut


def test_a_garbled_byte_is_found_or_harmless(path):
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    tables.read(path, expected := new_memory())
    found = 0
    for place in rng.choice(np.flatnonzero(np.frombuffer(whole, np.uint8)), 300):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        try:
            tables.read(path, memory := new_memory())
        except InputError:
            found += 1
            continue
        for store in ("fifo", "episodic"):
            contents = (vars(getattr(each, store).contents()) for each in (memory, expected))
            np.testing.assert_equal(*contents)
    assert found > 200


def test_a_save_writes_only_what_has_changed(tmp_path):
    memory, path = ReplayMemory((3,), fifo=100, episodic=20_000, seed=0), tmp_path / "m"
    memory.add(**numbered_rows(0, 50_000))
    (file := MemoryFile(path)).save(memory, {})
    before = np.frombuffer(path.read_bytes(), np.uint8).reshape(-1, 4096)
    memory.add(**numbered_rows(0, 5))
    file.save(memory, {})
    after = np.frombuffer(path.read_bytes(), np.uint8).reshape(-1, 4096)[: len(before)]
    assert 0 < (before != after).any(axis=1).mean() < 0.1


def test_past_the_disk_limit_saves_fail_by_name_and_catch_up_later(tmp_path):
    memory, disk = new_memory(), Disk(tmp_path, limit=100_000)
    file = MemoryFile(tmp_path / "m", disk)
    (tmp_path / "ballast").write_bytes(bytes(100_001))
    feed(memory, 0, 30)
    file.save(memory, {})
    assert "run.disk_limit" in disk.warnings()[0]
    (tmp_path / "ballast").unlink()
    feed(memory, 30, 33)
    file.save(memory, {})
    tables.read(tmp_path / "m", loaded := new_memory())
    assert (loaded.offered, disk.warnings()) == (33, [])
