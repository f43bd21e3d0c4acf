import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selective_replay import InputError, ReplayMemory
from selective_replay.memory.strategies import STRATEGIES

from tests.support.helpers import numbered_rows


@given(st.integers(1, 12), st.lists(st.integers(0, 30), max_size=8))
def test_the_fifo_holds_the_newest_rows_whatever_the_chunks(capacity, chunks):
    memory, offered = ReplayMemory((3,), fifo=capacity, episodic=0), 0
    for chunk in chunks:
        memory.add(**numbered_rows(offered, offered + chunk))
        offered += chunk
        kept, first = memory.fifo.contents(), max(0, offered - capacity)
        assert kept.id.tolist() == list(range(first, offered))
        for name, column in numbered_rows(first, offered).items():
            assert np.array_equal(getattr(kept, name), column)


def test_an_empty_memory_refuses_to_be_sampled():
    with pytest.raises(InputError, match="empty"):
        ReplayMemory((3,)).sample(1)


@pytest.mark.parametrize("count", [1, 9, 10, 19, 20, 21])
@pytest.mark.parametrize(("fifo", "episodic"), [(10, 20), (0, 20), (10, 0)])
def test_sampling_reaches_every_written_slot_and_no_other(count, fifo, episodic):
    memory = ReplayMemory((3,), fifo=fifo, episodic=episodic, seed=0)
    memory.add(**numbered_rows(0, count))
    batch = memory.sample(2000)
    assert set(batch.id) == {*memory.fifo.contents().id, *memory.episodic.contents().id}
    assert np.array_equal(batch.reward, batch.id + 1)
    assert np.array_equal(batch.next_observation[:, 2], batch.id + 0.5)


@pytest.mark.parametrize(("share", "old"), [(0, 0), (0.25, 15), (0.5, 30), (1, 60)])
def test_a_batch_draws_from_both_stores_in_the_set_proportion(share, old):
    memory = ReplayMemory((3,), fifo=10, episodic=10, strategy="surprise", episodic_share=share)
    memory.add(**numbered_rows(0, 100, td_error=np.arange(100.0, 0, -1)))
    assert (memory.sample(60).id < 10).sum() == old


def test_what_is_kept_depends_on_the_seed_but_not_on_sampling():
    def kept(seed, sample):
        memory = ReplayMemory((3,), fifo=5, episodic=20, seed=seed)
        for start in range(0, 500, 10):
            memory.add(**numbered_rows(start, start + 10))
            if sample:
                memory.sample(4)
        return memory.episodic.contents().id.tolist()

    assert kept(1, False) == kept(1, True) != kept(2, False)


def test_neither_the_callers_arrays_nor_a_batch_share_the_memorys():
    memory, rows = ReplayMemory((3,)), numbered_rows(1, 2)
    memory.add(**rows)
    for array in (
        rows["observation"],
        memory.sample(1).observation,
        memory.fifo.contents().observation,
    ):
        array[:] = -1
    assert (memory.sample(8).observation == 1).all()


def test_further_columns_come_back_with_their_rows():
    memory = ReplayMemory((3,), seed=0)
    memory.add(**numbered_rows(0, 9, label=np.arange(9) * 2, logits=np.ones((9, 4))))
    batch = memory.sample(20)
    assert np.array_equal(batch.label, batch.id * 2)
    assert batch.logits.shape == (20, 4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"observation": np.zeros((2, 4))}, r"observation has shape \(2, 4\)"),
        ({"observation": np.zeros(3)}, r"should have \(n, 3\)"),
        ({"observation": [[1, 2, 3], [1]]}, "different shapes"),
        ({"reward": [1.0]}, "reward has shape"),
        ({"reward": [1.0, np.nan]}, "reward holds NaN"),
        ({"reward": [1.0, 1e300]}, "beyond float32"),
        ({"reward": ["1", "2"]}, "real numbers"),
        ({"next_observation": np.full((2, 3), np.inf)}, "next_observation holds"),
        ({"action": [0, 5]}, "action 5 is out of range"),
        ({"action": [-1, 0]}, "action -1 is out of range"),
        ({"action": [0.5, 1]}, "whole numbers"),
        ({"discount": [0, 1.5]}, "discount 1.5 is out of range"),
        ({"label": [1, 2]}, "the first transitions' columns"),
    ],
)
def test_bad_rows_are_refused_by_name_and_change_nothing(change, cause):
    memory, twin = (ReplayMemory((3,), fifo=4, episodic=4, num_actions=5, seed=0) for _ in "ab")
    for each in (memory, twin):
        each.add(**numbered_rows(0, 10))
    with pytest.raises(InputError, match=cause):
        memory.add(**numbered_rows(10, 12) | change)
    for each in (memory, twin):
        each.add(**numbered_rows(10, 13))
    assert np.array_equal(memory.sample(50).observation, twin.sample(50).observation)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"strategy": "distributon"}, "did you mean 'distribution'"),
        ({"fifo": -1}, "fifo should be"),
        ({"episodic": 2.5}, "episodic should be"),
        ({"fifo": 0, "episodic": 0}, "together hold"),
        ({"budget": 20}, "too small"),
        ({"budget": "1KiB", "fifo": 100}, "too small"),
        ({"budget": "lots"}, "not a size"),
        ({"episodic_share": 2}, "episodic_share"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, cause):
    with pytest.raises(InputError, match=cause):
        ReplayMemory((3,), **arguments)


@pytest.mark.parametrize(("strategy", "column"), [("surprise", "td_error"), ("reward", "returns")])
def test_a_strategy_names_the_column_that_it_needs(strategy, column):
    with pytest.raises(InputError, match=column):
        ReplayMemory((3,), strategy=strategy).add(**numbered_rows(0, 1))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_budget_is_used_but_never_passed_even_with_further_columns(strategy):
    memory = ReplayMemory((3,), budget="64KiB", strategy=strategy, seed=0)
    before = memory.episodic.capacity
    values = np.arange(1000.0)
    memory.add(**numbered_rows(0, 1000, td_error=values, returns=values, logits=np.ones((1000, 9))))
    assert 0.99 * 65536 < memory.nbytes <= 65536
    assert len(memory) == memory.fifo.capacity + memory.episodic.capacity
    assert memory.episodic.capacity < before


def test_a_count_beside_a_budget_is_kept():
    assert ReplayMemory((3,), budget="1e5", fifo=7).fifo.capacity == 7
    plain = ReplayMemory((3,), budget=48_000, episodic=0)
    assert (plain.fifo.capacity, plain.episodic.capacity) == (1000, 0)
