import numpy as np
import pytest
from scipy.stats import chisquare

from selective_replay.memory.transitions import Transitions
from selective_replay.persistence.disk import Disk
from selective_replay.run import lineage
from selective_replay.run.folder import RunFolder
from selective_replay.run.sizing import build_memory
from selective_replay.settings.loading import load_settings
from selective_replay.training.replay_service import ReplayService

from tests.support.helpers import EXACT, SHAPE, call, call_json

SMALL = ["memory.strategy=distribution", *EXACT, "memory.episodic=900"]


def live(root, start, stop, *assignments):
    """Offer rows whose observations tell their number, and save."""
    folder, settings = RunFolder(root), load_settings(None, [*SMALL, *assignments])
    folder.memory.parent.mkdir(parents=True, exist_ok=True)
    folder.adopt(settings, Disk())
    replay = ReplayService(settings, folder.memory)
    same = {"action": 0, "reward": 1, "next_observation": np.zeros(SHAPE), "terminated": True}
    parts = (
        Transitions.one(episode=n, observation=np.full(SHAPE, n), **same)
        for n in range(start, stop)
    )
    replay.add("a", Transitions.joined(parts))
    replay.save()
    return folder


def kept(memory):
    return memory.episodic.contents().observation[:, 0, 0].astype(int)


def merged(*folders, settings=()):
    lineage.merge(memory := build_memory(load_settings(None, [*SMALL, *settings])), folders)
    return memory


def assert_uniform(numbers, total):
    assert len(set(numbers)) == len(numbers)
    assert chisquare(np.bincount(numbers * 12 // total, minlength=12)).pvalue > 0.01


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    root = tmp_path_factory.mktemp("fleet")
    spans = {"a": (0, 500), "b": (500, 2500), "c": (2500, 6000)}
    return [live(root / name, *span, f"vehicle.id={name}") for name, span in spans.items()]


@pytest.mark.parametrize("slots", [300, 900, 5000])
def test_unequal_lives_with_one_seed_merge_into_a_uniform_sample(fleet, slots):
    memory = merged(*fleet, settings=[f"memory.episodic={slots}"])
    assert_uniform(kept(memory), 6000)
    assert memory.offered == 6000
    assert len(memory) >= min(slots, 1400)


def test_the_same_memory_twice_adds_nothing(fleet):
    once, twice = merged(*fleet), merged(*fleet, fleet[0], fleet[2])
    assert (sorted(kept(twice)), twice.offered) == (sorted(kept(once)), once.offered)


@pytest.mark.parametrize("strategy", ["stratified", "coverage", "surprise", "reward"])
def test_every_strategy_merges_without_doubles(tmp_path, strategy):
    setting = f"memory.strategy={strategy}"
    parts = live(tmp_path / "a", 0, 40, setting), live(tmp_path / "b", 40, 70, setting)
    assert sorted(kept(merged(*parts, parts[0], settings=[setting]))) == list(range(70))


def test_a_shared_beginning_counts_once(tmp_path, fleet):
    begun = f"init_from={fleet[1].root}"
    one = live(tmp_path / "1", 2500, 3500, begun, "vehicle.id=one")
    two = live(tmp_path / "2", 3500, 6500, begun, "vehicle.id=two")
    memory = merged(one, two)
    assert memory.offered == 6000
    assert_uniform(kept(memory) - 500, 6000)


def test_the_sample_stays_uniform_over_restarts(tmp_path):
    for start in range(0, 4800, 400):
        folder = live(tmp_path, start, start + 400)
    assert_uniform(kept(lineage.open_memory(folder)[0]), 4800)


def test_the_commands_merge_within_a_budget_and_leave_a_run_to_start_from(tmp_path, fleet):
    roots, out = [each.root for each in fleet], tmp_path / "joined"
    budget = "memory.budget=1MiB", "memory.episodic=-1"
    info = call_json("memory", "merge", *roots, *budget, "--updates", 3, "--out", out)
    assert (info["offered"], info["lives"]) == (6000, 3)
    assert 0.8 * 2**20 < info["bytes"] <= 2**20
    assert info == call_json("memory", "info", out)
    short = "curriculum.tasks=left", "curriculum.episodes=2", "evaluation.episodes=1", *EXACT
    after = call_json("train", *short, f"init_from={out}", "--out", tmp_path / "next")
    assert after["transitions"] > 6000
    assert list(after["before"]) == ["left"]  # These vehicles have simulated no other task.
    assert "already holds a run" in call("memory", "merge", *roots, "--out", out).stderr
