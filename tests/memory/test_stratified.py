import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from selective_replay import ReplayMemory
from selective_replay.memory.merging import merge_kept
from selective_replay.memory.strategies.reservoir import strata_of
from selective_replay.memory.strategies.simhash import MOST, SimHash, counter_of

WIDTH = 8


def new_memory(episodic, seed=0, strategy="stratified"):
    return ReplayMemory((WIDTH,), fifo=0, episodic=episodic, strategy=strategy, seed=seed)


def offer(memory, strata, observations=None):
    """Without observations, all rows are in one cell."""
    strata = np.asarray(strata)
    seen = np.ones((len(strata), WIDTH)) if observations is None else observations
    memory.add(
        observation=seen,
        action=np.zeros(len(strata)),
        reward=strata - 1.5,
        discount=strata == 0,
        next_observation=seen,
    )
    return memory


def sizes(batch):
    return np.bincount(strata_of(vars(batch)), minlength=3)


@given(st.integers(1, 300), st.integers(0, 1000))
def test_each_outcome_keeps_its_highest_keys_in_an_even_share_of_the_room(capacity, seed):
    rng, memory = np.random.default_rng(seed), new_memory(capacity, seed)
    phases = [rng.choice(3, rng.integers(1, 300), p=rng.dirichlet([0.3] * 3)) for _ in range(4)]
    for phase in phases:
        offer(memory, phase)
    strata, kept = np.concatenate(phases), memory.episodic.contents()
    noise = np.random.default_rng(seed).spawn(2)[0].standard_exponential(len(strata))
    assert len(kept) == min(capacity, len(strata))
    for stratum, size in enumerate(sizes(kept)):
        own = np.flatnonzero(strata == stratum)
        assert size == len(own) or size >= sizes(kept).max() - 1
        best = own[np.argsort(noise[own] * np.arange(1, len(own) + 1))[:size]]
        assert set(best) <= set(kept.id)
    assert set(memory.sample(40 * capacity).id) == set(kept.id)


@pytest.mark.parametrize("strata", [(0, 1, 2), (0, 2)])
def test_outcomes_are_drawn_equally_however_rare_they_are(strata):
    memory = offer(new_memory(5000), np.repeat(strata, (3000, 20, 200)[: len(strata)]))
    drawn = memory.sample(30_000)
    assert chisquare(sizes(drawn)[list(strata)]).pvalue > 0.01
    assert chisquare(np.bincount(drawn.id)[3000:3020]).pvalue > 0.01


@pytest.mark.parametrize("first", [0, 20_000])
def test_a_brief_and_varied_spell_keeps_more_than_its_share_of_a_dull_life(first):
    rng = np.random.default_rng(0)
    seen = 1 + 0.1 * rng.normal(size=(20_400, WIDTH))
    seen[first : first + 400] = rng.normal(size=(400, WIDTH))
    shares = {}
    for strategy in ("stratified", "distribution"):
        ids = offer(new_memory(200, 0, strategy), np.zeros(len(seen)), seen).episodic.contents().id
        shares[strategy] = np.mean((first <= ids) & (ids < first + 400))
    assert shares["stratified"] > 0.3 > 0.05 > shares["distribution"]


def test_without_buckets_each_outcome_is_a_uniform_sample():
    memory = ReplayMemory((WIDTH,), episodic=1500, strategy="stratified", buckets=False, seed=0)
    kept = offer(memory, np.tile((0, 0, 1, 2), 5000)).episodic.contents()
    assert sizes(kept).tolist() == [500] * 3
    assert chisquare(np.bincount(kept.id // 2000)).pvalue > 0.01


def test_kinds_seldom_share_a_counter():
    seen = np.random.default_rng(0).random((3000, WIDTH))
    cells = SimHash((WIDTH,))
    buckets = cells.buckets_of(seen)
    sums = [cells.count_many(counter_of(buckets, 1 + 3 * action)).sum() for action in range(10)]
    assert np.median(sums) < 1.1 * sums[0]


def test_a_count_stops_at_its_largest_value():
    cells = SimHash((2,))
    assert [*cells.count_many(np.zeros(MOST + 1, int))[-2:], cells.count(0)] == [MOST] * 3


@pytest.mark.parametrize(("room", "expected"), [(30, [13, 4, 13]), (200, [56, 4, 60])])
def test_a_merge_shares_the_room_evenly_and_goes_on(room, expected):
    rng = np.random.default_rng(0)
    lives = np.repeat((0, 1), (500, 4)), np.full(300, 2)
    parts = [
        offer(new_memory(60, seed), life, rng.normal(size=(len(life), WIDTH)))
        for seed, life in enumerate(lives)
    ]
    merge_kept(memory := new_memory(room), [*parts, parts[0]])
    memory._offered = 2000
    assert sizes(memory.episodic.contents()).tolist() == expected
    counts = [each.episodic.strategy.state()["counts"] for each in (memory, *parts)]
    assert np.array_equal(counts[0], np.maximum(*counts[1:]))
    offer(memory, np.tile((0, 1, 2), 200))
    assert np.ptp(sizes(memory.episodic.contents())) <= 1
    assert set(memory.sample(40 * room).id) == set(memory.episodic.contents().id)


def test_the_counts_and_indexes_are_within_the_budget():
    memory = ReplayMemory((WIDTH,), budget=100_000, strategy="stratified")
    strategy = offer(memory, np.tile((0, 1, 2), 1000)).episodic.strategy
    owners = strategy, strategy._hash, *strategy._lowest
    own = {id(a): a for owner in owners for a in vars(owner).values() if type(a) is np.ndarray}
    taken = sum(array.nbytes for array in (*own.values(), *memory.columns.values()))
    assert 85_000 < taken <= memory.nbytes <= 100_000
