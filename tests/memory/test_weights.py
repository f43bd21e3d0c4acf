"""The weights of `stratified`, judged by the outcomes that were offered."""

import shutil

import numpy as np
import pytest

from selective_replay import ReplayMemory
from selective_replay.memory import tables
from selective_replay.memory.file import MemoryFile
from selective_replay.memory.merging import continue_from, merge_kept
from selective_replay.run.folder import RunFolder
from selective_replay.run.lineage import open_memory
from selective_replay.run.sizing import build_memory

from tests import ROOT

WIDTH = 16
SCENES = np.random.default_rng(0).normal(size=(3000, WIDTH)).astype(np.float32)


def new_memory(**options):
    usual = {"fifo": 0, "episodic": 1000, "strategy": "stratified", "seed": 0}
    return ReplayMemory((WIDTH,), next_observations=False, **usual | options)


def cross(memory, scenes, crashed, **further):
    scenes, crashed = np.broadcast_arrays(scenes, crashed)
    zeros = np.zeros(len(scenes))
    memory.add(
        observation=SCENES[scenes],
        action=zeros,
        reward=np.where(crashed, -1, 1),
        discount=zeros,
        next_observation=np.zeros((len(scenes), 0)),
        scene=scenes,
        **further,
    )
    return memory


def crash_share(batch, among=True):
    return np.average(batch.reward < 0, weights=batch.weight * among)


@pytest.mark.parametrize("buckets", [True, False])
@pytest.mark.parametrize("fifo", [0, 100])
def test_an_outdated_outcome_is_still_stored_but_has_no_say(buckets, fifo):
    memory = cross(new_memory(buckets=buckets, fifo=fifo), 0, [True] * 100)
    for _ in range(100):
        cross(memory, 0, [False] * 1000).sample(10)
    batch = memory.sample(20_000)
    assert np.sum(memory.episodic.contents().reward < 0) == 100
    assert np.mean(batch.reward < 0) > 0.2
    assert crash_share(batch) < 0.002
    assert (batch.weight.dtype, batch.weight.mean()) == ("f4", pytest.approx(1, abs=0.05))


def test_it_has_no_say_among_many_other_scenes_either():
    rng = np.random.default_rng(0)
    memory = cross(new_memory(), 0, [True] * 100)
    cross(memory, rng.integers(1, 100, 50_000), rng.random(50_000) < 0.1)
    batch = cross(memory, 0, [False] * 100_000).sample(100_000)
    assert crash_share(batch, batch.scene == 0) < 0.005


@pytest.mark.parametrize("merged", [False, True])
def test_each_scene_has_its_own_share_of_crashes_and_a_rare_one_keeps_its_say(merged):
    rng, memory = np.random.default_rng(0), new_memory()
    lives = [(500, 0.3), (50_000, 0.01), (20_000, 0.8), (30_000, 0.1)]
    outcomes = [rng.random(count) < risk for count, risk in lives]
    for scene, crashed in enumerate(outcomes):
        cross(memory, scene, crashed)
    if merged:
        merge_kept(smaller := new_memory(episodic=600), [memory])
        continue_from(memory := smaller, 100_500)
    batch = memory.sample(100_000)
    for scene, crashed in enumerate(outcomes):
        assert crash_share(batch, batch.scene == scene) == pytest.approx(crashed.mean(), rel=0.1)
    assert np.average(batch.scene == 0, weights=batch.weight) > 0.1  # It was 0.5% of the offers.


@pytest.mark.parametrize("buckets", [True, False])
def test_the_share_holds_where_most_buckets_keep_nothing(buckets):
    rng = np.random.default_rng(0)
    scenes, crashed = rng.integers(3000, size=60_000), rng.random(60_000) < 0.05
    batch = cross(new_memory(buckets=buckets), scenes, crashed).sample(50_000)
    assert crash_share(batch) == pytest.approx(0.05, rel=0.2)


@pytest.mark.parametrize("buckets", [True, False])
@pytest.mark.parametrize("later", [0, 2000, 20_000])
def test_the_share_holds_in_a_larger_memory_that_inherits(buckets, later):
    rng = np.random.default_rng(0)
    earlier = new_memory(buckets=buckets)
    cross(earlier, rng.integers(50, size=40_000), rng.random(40_000) < 0.05)
    merge_kept(memory := new_memory(buckets=buckets, episodic=4000, seed=1), [earlier])
    continue_from(memory, earlier.offered)
    batch = cross(memory, rng.integers(50, 100, later), rng.random(later) < 0.3).sample(50_000)
    assert crash_share(batch, batch.scene < 50) == pytest.approx(0.05, rel=0.2)
    assert np.average(batch.scene < 50, weights=batch.weight) > 0.5


def test_the_share_holds_past_the_largest_count():
    crashed = np.random.default_rng(0).random(400_000) < 0.1
    assert crash_share(cross(new_memory(), 0, crashed).sample(50_000)) == pytest.approx(0.1, 0.2)


def test_a_risky_scene_does_not_look_safe_once_a_safe_one_floods_its_bucket():
    rng, memory = np.random.default_rng(0), new_memory()
    cross(memory, 0, rng.random(400) < 0.5)
    batch = cross(memory, 0, [False] * 50_000).sample(50_000)
    assert crash_share(batch, batch.id < 400) == pytest.approx(0.5, abs=0.1)


def test_a_users_own_weight_column_comes_back_as_it_was_given():
    crashed = np.arange(5000) % 10 == 0
    batch = cross(new_memory(), 0, crashed, weight=np.arange(5000)).sample(100)
    assert np.array_equal(batch.weight, batch.id)
    assert np.array_equal(batch.sampling_weight, cross(new_memory(), 0, crashed).sample(100).weight)


def test_a_memory_saved_before_there_were_weights_gets_them_and_is_saved_again(tmp_path):
    folder = RunFolder(shutil.copytree(ROOT / "tests/saved/format_1_stratified", tmp_path / "run"))
    memory, file = build_memory(folder.saved_settings()), MemoryFile(folder.memory)
    assert not tables.is_current(folder.memory)
    owner = file.load(memory)
    assert memory.sample(5000).weight.mean() == pytest.approx(1, abs=0.1)
    file.save(memory, owner)
    tables.read(folder.memory, build_memory(folder.saved_settings()))  # Not the copy before.
    np.testing.assert_equal(vars(open_memory(folder)[0].sample(99)), vars(memory.sample(99)))
