import copy

import numpy as np
import pytest

from selective_replay import InputError, RankedStrategy, ReplayMemory
from selective_replay.memory.strategies import STRATEGIES

from tests import ROOT
from tests.support.helpers import numbered_rows


def robot_rows(start, stop, scenes=None):
    """Every column tells the row's number, except that `scenes` may choose the images."""
    numbers = np.arange(start, stop)
    seeds = numbers if scenes is None else scenes
    images = [np.random.default_rng(n).integers(256, size=(24, 24, 3), dtype="u1") for n in seeds]

    def observation(offset):
        arm = {"angles": np.stack([numbers, -numbers], 1).astype("f2"), "grips": numbers % 2 == 0}
        arm["ticks"] = numbers.astype(">u4")  # As a fieldbus sends them.
        own = {"stamp": 1_700_000_000.25 + numbers + offset, "arm": arm} if scenes is None else {}
        return {"image": np.stack(images), **own}

    return {
        "observation": observation(0),
        "action": np.stack([-numbers, numbers], 1) / 1024 * (scenes is None),
        "reward": numbers - 50.0,
        "discount": (numbers % 5 > 0).astype("f4") if scenes is None else np.ones(len(numbers)),
        "next_observation": observation(1),
        "td_error": numbers % 7 / 8,
        "returns": numbers % 11 / 8,
    }


def assert_same(first, second):
    if isinstance(first, dict):
        assert first.keys() == second.keys()
        for key in first:
            assert_same(first[key], second[key])
    else:
        np.testing.assert_array_equal(first, second, strict=True)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_gives_back_what_it_was_given_within_the_budget(strategy):
    memory = ReplayMemory.like(robot_rows(0, 2), strategy=strategy, budget="300kB", seed=0)
    for start in range(0, 300, 30):
        memory.add(**robot_rows(start, start + 30))
    assert 0.97 * 300_000 < memory.nbytes <= 300_000
    assert 68 < len(memory) <= 300_000 // (2 * 24 * 24 * 3)  # An image takes its own bytes.
    for batch in (memory.sample(1) for _ in range(40)):
        (number,) = vars(batch).pop("id")
        assert (vars(batch).pop("weight", None) is not None) == (strategy == "stratified")
        assert_same(vars(batch), robot_rows(number, number + 1))


@pytest.mark.parametrize("strategy", ["stratified", "coverage"])
def test_rare_images_are_kept_by_the_strategies_that_compare(strategy):
    scenes = np.where(np.arange(1000) % 50, 0, np.arange(1000) + 1)  # One in 50 is unlike the rest.
    rows = robot_rows(0, 1000, scenes)
    memory = ReplayMemory.like(rows, strategy=strategy, fifo=0, episodic=40, seed=0)
    memory.add(**rows)
    assert (memory.episodic.contents().id % 50 == 0).sum() >= 15  # By chance, it would be 1.


def test_the_example_may_be_one_transition():
    one = {"observation": np.zeros(3, "i2"), "action": -1, "reward": 0.0, "discount": True}
    memory = ReplayMemory.like(one | {"next_observation": one["observation"]})
    memory.add(
        observation=[[1, 2, 3]],
        action=[-4],
        reward=[1],
        discount=[False],
        next_observation=[[4, 5, 6]],
    )
    batch = memory.sample(2)
    assert (batch.observation.dtype, batch.action.tolist(), len(batch)) == ("i2", [-4, -4], 2)


@pytest.mark.parametrize("whole", [0, False, np.uint8(0)])
def test_rewards_and_discounts_are_floats_whatever_the_example_has(whole):
    names, rest = ("reward", "discount", "td_error"), ("observation", "action", "next_observation")
    memory = ReplayMemory.like(dict.fromkeys(names + rest, whole), strategy="surprise")
    memory.add(**{name: [0.5] for name in names}, **{name: [1] for name in rest})
    batch = vars(memory.sample(1))
    assert [(batch[name].dtype, batch[name][0]) for name in names] == [("f4", 0.5)] * 3


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"action": {}}, {}, "lacks action"),
        ({"reward": np.zeros((2, 3))}, {}, "one number for each"),
        ({"action": np.zeros((3, 2))}, {}, "a row for each"),
        ({"action": ["left", "right"]}, {}, "real numbers"),
        ({"action": {"a/b": [0, 0]}}, {}, "with no /"),
        ({}, {"precision": "uint8"}, "as it is"),
        ({}, {"next_observations": False}, "follows its example"),
        ({}, {"num_actions": 3}, "one whole number"),
        ({}, {"budget": 1000}, "too small"),
    ],
)
def test_a_bad_example_is_named(change, options, cause):
    with pytest.raises(InputError, match=cause):
        ReplayMemory.like(robot_rows(0, 2) | change, **options)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image": np.full((2, 24, 24, 3), 0.5)}, "fit uint8"),
        ({"depth": [1, 2]}, "observation/depth"),
    ],
)
def test_bad_transitions_change_nothing(change, cause):
    memory = ReplayMemory.like(rows := robot_rows(0, 2))
    with pytest.raises(InputError, match=cause):
        memory.add(**rows | {"observation": rows["observation"] | change})
    assert (memory.offered, len(memory)) == (0, 0)


def plain_rows(start, stop):
    own = np.arange(start, stop) % 7 / 8
    return numbered_rows(start, stop, td_error=own, returns=own, stamp=own + 1.7e9)


@pytest.mark.parametrize("offered", [0, 15, 100])
@pytest.mark.parametrize("rows", [robot_rows, plain_rows])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_saved_or_copied_memory_goes_on_as_the_original(tmp_path, strategy, rows, offered):
    options = {"strategy": strategy, "fifo": 7, "episodic": 30, "episodic_share": 0.7}
    memory = ReplayMemory((3,), precision="uint8", observation_range=(0, 300), **options)
    if rows is robot_rows:
        memory = ReplayMemory.like(rows(0, 1), **options)
    if offered:
        memory.add(**rows(0, offered))
    memory.save(tmp_path / "memory")
    batches = []
    for each in (copy.deepcopy(memory), ReplayMemory.load(str(tmp_path / "memory")), memory):
        each.add(**rows(offered, 200))
        batches.append((vars(each.sample(50)), each.nbytes))
    for batch, size in batches[:2]:
        assert_same(batch, batches[2][0])
        assert size == memory.nbytes


def test_a_file_that_cannot_be_loaded_is_named(tmp_path):
    class Newest(RankedStrategy):
        def rank(self, rows):
            return rows["observation/stamp"]

    memory = ReplayMemory.like(rows := robot_rows(0, 9), strategy=Newest, episodic=2)
    memory.add(**rows)
    memory.save(file := tmp_path / "memory")
    assert ReplayMemory.load(file, Newest).episodic.contents().id.tolist() == [7, 8]
    with pytest.raises(InputError, match="pass it as `strategy`"):
        ReplayMemory.load(file)
    file.write_bytes(file.read_bytes()[:-1] + b"?")
    with pytest.raises(InputError, match="is damaged"):
        ReplayMemory.load(file, Newest)
    with pytest.raises(InputError, match="cannot read"):
        ReplayMemory.load(tmp_path / "absent")
    with pytest.raises(InputError, match="cannot write"):
        memory.save(tmp_path / "absent" / "memory")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_one_large_offer_fills_the_slots_as_many_small_ones_do(strategy):
    options = {"strategy": strategy, "fifo": 7, "episodic": 30, "seed": 1}
    whole, parts = (ReplayMemory.like(robot_rows(0, 1), **options) for _ in range(2))
    whole.add(**robot_rows(0, 300))
    for start in range(0, 300, 3):
        parts.add(**robot_rows(start, start + 3))
    assert_same(whole.columns, parts.columns)
    assert_same(vars(whole.sample(40)), vars(parts.sample(40)))


def test_a_file_of_format_1_opens_whole_and_goes_on():
    """It was saved after `memory.add(**small_rows(0, 40))`, with the options below."""

    def small_rows(start, stop):
        rows = robot_rows(start, stop)
        for name in ("observation", "next_observation"):
            rows[name]["image"] = rows[name]["image"][:, :4, :4]
        return rows

    memory = ReplayMemory.like(small_rows(0, 1), strategy="stratified", fifo=3, episodic=9, seed=0)
    memory.add(**small_rows(0, 40))
    saved = ReplayMemory.load(ROOT / "tests" / "saved" / "replay_memory_1.safetensors")
    for each in (memory, saved):
        each.add(**small_rows(40, 50))
    batches = [vars(each.sample(50)) for each in (saved, memory)]
    # The file does not say in which order a bucket's transitions came, so the weights differ.
    assert all(batch.pop("weight").min() > 0 for batch in batches)
    assert_same(*batches)
