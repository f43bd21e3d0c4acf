from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import chisquare

from selective_replay import ReplayMemory
from selective_replay.memory.precision import PRECISIONS
from selective_replay.memory.strategies.rank_queue import RankQueue

from tests.support.helpers import numbered_rows

capacities = st.integers(1, 12)
chunkings = st.lists(st.integers(1, 25), min_size=1, max_size=8)
seeds = st.integers(0, 1000)


def offer_in_chunks(memory, chunks, **columns):
    for start, stop in pairwise(np.cumsum([0, *chunks])):
        memory.add(**numbered_rows(start, stop, **{n: c[start:stop] for n, c in columns.items()}))
        assert len(memory.fifo) == min(stop, memory.fifo.capacity)
        assert len(memory.episodic) == min(stop, memory.episodic.capacity)
    return memory.episodic.contents()


@pytest.mark.parametrize(("strategy", "column"), [("surprise", "td_error"), ("reward", "returns")])
@given(capacities, chunkings, seeds)
def test_ranked_strategies_keep_the_largest_magnitudes(strategy, column, capacity, chunks, seed):
    values = np.random.default_rng(seed).integers(-20, 20, sum(chunks)) / 4
    memory = ReplayMemory((3,), fifo=2, episodic=capacity, strategy=strategy, seed=seed)
    kept = offer_in_chunks(memory, chunks, **{column: values})
    assert sorted(abs(values[kept.id])) == sorted(abs(values))[-capacity:]
    assert np.array_equal(kept.observation[:, 0], np.unique(kept.id))


def test_reward_breaks_ties_at_random():
    memory = ReplayMemory((3,), episodic=200, strategy="reward", seed=0)
    kept = offer_in_chunks(memory, [2000], returns=np.ones(2000))
    assert 850 < kept.id.mean() < 1150


@given(capacities, chunkings, seeds)
def test_distribution_keeps_the_highest_of_one_key_a_row(capacity, chunks, seed):
    keys = np.random.default_rng(seed).spawn(2)[0].random(sum(chunks))
    kept = offer_in_chunks(ReplayMemory((3,), fifo=2, episodic=capacity, seed=seed), chunks)
    assert set(kept.id) == set(np.argsort(keys)[-capacity:])


@pytest.mark.parametrize("largest_chunk", [1, 7, 900, 20_000, 100_000])
@pytest.mark.slow
def test_distribution_is_uniform_after_100_000_offers(largest_chunk):
    sizes = np.random.default_rng(0).integers((largest_chunk + 1) // 2, largest_chunk + 1, 100_000)
    edges = np.unique(np.minimum(sizes.cumsum(), 100_000))
    memory = ReplayMemory((3,), fifo=100, episodic=900, seed=largest_chunk)
    kept = offer_in_chunks(memory, np.diff(edges, prepend=0))
    assert memory.offered == 100_000
    assert chisquare(np.bincount(kept.id // 5000, minlength=20)).pvalue > 0.01
    assert chisquare(np.bincount(kept.id % 20, minlength=20)).pvalue > 0.01


@given(st.integers(1, 500), st.sampled_from([3, 10**6]), seeds)
def test_lowest_agrees_with_a_full_scan(size, levels, seed):
    rng, lowest = np.random.default_rng(seed), RankQueue(np.full(size, -np.inf))
    ranks = np.full(size, -np.inf)
    for rank in rng.integers(levels, size=size + 300).astype(float):
        assert lowest.rank == ranks.min()
        slot = ranks.argmin()
        assert lowest.replace(rank) == slot
        ranks[slot] = rank


@pytest.mark.parametrize("strategy", ["stratified", "distribution", "surprise"])
@given(st.sampled_from([1, 2, 5, 30, 200, 1200]), st.sampled_from([3, 100, 10**6]), seeds)
def test_offers_in_bulk_end_as_those_of_a_few_at_a_time_do(strategy, capacity, levels, seed):
    rng = np.random.default_rng(seed)
    options = {"episodic": capacity, "strategy": strategy, "buckets": seed % 3 > 0, "seed": seed}
    bulk, few = (ReplayMemory((3,), **options) for _ in "ab")
    for count in rng.choice([5, 60, 300, 1100], 5):
        strata = rng.choice(3, count, p=rng.dirichlet([0.4] * 3))
        rows = numbered_rows(0, count, td_error=rng.integers(levels, size=count))
        rows |= {"reward": strata - 1.5, "discount": strata == 0}
        bulk.add(**rows | (seen := {"observation": rng.normal(size=(count, 3))}))
        for start in range(0, count, 40):
            few.add(**{name: each[start : start + 40] for name, each in (rows | seen).items()})
        np.testing.assert_equal(bulk.episodic.state(), few.episodic.state())
        np.testing.assert_equal(vars(bulk.sample(50)), vars(few.sample(50)))


def offer_points(memory, observations, actions):
    zeros = np.zeros(len(actions))
    memory.add(
        observation=observations,
        action=actions,
        reward=zeros,
        discount=zeros,
        next_observation=observations,
    )


@pytest.mark.parametrize("precision", PRECISIONS)
@given(capacities, st.sampled_from([0.5, 1.0, 1.5, 2.0]), st.sampled_from([0, 2000]), seeds)
def test_coverage_always_drops_a_row_with_the_most_neighbours(
    precision, capacity, distance, offset, seed
):
    # A lattice puts many pairs exactly on the boundary, and the offset ruins float32 products.
    rng = np.random.default_rng(seed)
    observations, actions = offset + rng.integers(0, 4, (60, 2)), rng.integers(0, 2, 60)
    features = np.hstack((observations, np.eye(2)[actions]))
    memory = ReplayMemory(
        (2,),
        episodic=capacity,
        strategy="coverage",
        coverage_distance=distance,
        seed=seed,
        precision=precision,
        observation_range=(offset, offset + 127.5),
    )
    for row in range(60):
        rivals = [*memory.episodic.contents().id, row]
        offer_points(memory, observations[row : row + 1], actions[row : row + 1])
        dropped = set(rivals) - set(memory.episodic.contents().id)
        assert len(dropped) == (row >= capacity)
        counts = (cdist(features[rivals], features[rivals]) <= distance).sum(axis=1)
        assert all(counts[rivals.index(each)] == counts.max() for each in dropped)


def test_coverage_in_groups_drops_the_most_crowded_row_of_one_group():
    points = np.random.default_rng(0).integers(0, 4, (300, 2))
    memory = ReplayMemory(
        (2,), episodic=20, strategy="coverage", coverage_distance=1, coverage_group=7, seed=0
    )
    offer_points(memory, points[:20], np.zeros(20))
    groups, replaced = [set(range(first, 20, 3)) for first in range(3)], 0
    for row in range(20, 300):
        offer_points(memory, points[row : row + 1], np.zeros(1))
        for dropped in set().union(*groups) - set(memory.episodic.contents().id):
            group = next(group for group in groups if dropped in group)
            rivals = [dropped, row, *group - {dropped}]
            counts = (cdist(points[rivals], points[rivals]) <= 1).sum(axis=1)
            assert counts[0] == counts.max()
            group ^= {dropped, row}
            replaced += 1
    assert replaced > 20


def test_coverage_breaks_ties_at_random_among_old_and_new():
    dropped = []
    for seed in range(400):
        memory = ReplayMemory((1,), episodic=3, strategy="coverage", seed=seed)
        offer_points(memory, np.zeros((4, 1)), np.zeros(4))
        dropped += {0, 1, 2, 3} - set(memory.episodic.contents().id)
    assert chisquare(np.bincount(dropped, minlength=4)).pvalue > 0.01


@pytest.mark.parametrize("group", [0, 50])
def test_coverage_keeps_a_brief_early_cluster_that_distribution_dilutes(group):
    rng = np.random.default_rng(0)
    points = np.vstack((rng.random((200, 2)) + 5, rng.random((5000, 2))))
    shares = {}
    for strategy in ("coverage", "distribution"):
        memory = ReplayMemory((2,), episodic=200, strategy=strategy, coverage_group=group, seed=0)
        offer_points(memory, points, np.zeros(len(points)))
        shares[strategy] = (memory.episodic.contents().id < 200).mean()
    assert shares["coverage"] > 0.2 > 0.1 > shares["distribution"]


@pytest.mark.parametrize("group", [0, 50])
@pytest.mark.parametrize(("distance", "least", "most"), [(0, 0.3, 0.7), (1e-4, 0, 0.02)])
def test_coverage_remembers_only_if_its_radius_outgrows_a_narrow_start(
    group, distance, least, most
):
    rng = np.random.default_rng(0)
    narrow, brief, long = 1e-3 * rng.random((200, 2)), rng.random((1000, 2)), rng.random((5000, 2))
    options = {"coverage_group": group, "coverage_distance": distance, "seed": 0}
    memory = ReplayMemory((2,), episodic=200, strategy="coverage", **options)
    offer_points(memory, np.vstack((narrow, brief + 5, long + 10)), np.zeros(6200))
    assert least <= (memory.episodic.contents().id < 1200).mean() <= most
