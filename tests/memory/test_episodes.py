from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from selective_replay.memory.episodes import EpisodeJoiner
from selective_replay.memory.returns import full_returns, n_step_rows
from selective_replay.memory.transitions import Transitions

from tests.support.helpers import episode_steps

lengths, endings = st.integers(1, 9), st.sampled_from(["terminated", "truncated"])


def naive_return(episode, start, n_step, gamma):
    total, weight = 0.0, 1.0
    for row in range(start, min(start + n_step, episode.size)):
        total += weight * episode.reward[row]
        weight *= 0 if episode.terminated[row] else gamma ** episode.duration[row]
    return total, weight, episode.next_observation[row]


def runs_in(parts):
    return [
        part.only(slice(start, stop))
        for _, part in parts
        for start, stop in pairwise([0, *np.flatnonzero(part.run_ends()) + 1])
    ]


@given(st.lists(st.tuples(lengths, endings | st.none()), min_size=1, max_size=4), lengths)
def test_returns_of_many_episodes_at_once_equal_a_naive_reference(plans, n_step):
    episodes = [episode_steps(n, i, end, (2,)) for i, (n, end) in enumerate(plans)]
    rows, returns = (
        n_step_rows(Transitions.joined(episodes), 0.9, n_step),
        full_returns(Transitions.joined(episodes), 0.9),
    )
    starts = [(episode, start) for episode in episodes for start in range(episode.size)]
    for row, (episode, start) in enumerate(starts):
        reward, discount, last = naive_return(episode, start, n_step, 0.9)
        assert np.isclose(rows["reward"][row], reward)
        assert np.isclose(rows["discount"][row], discount)
        assert np.array_equal(rows["next_observation"][row], last)
        assert np.isclose(returns[row], naive_return(episode, start, episode.size, 0.9)[0])
    assert (rows["discount"][-1] == 0) == (plans[-1][1] == "terminated")


@given(st.lists(st.tuples(lengths, endings), min_size=2, max_size=8), st.randoms())
def test_interleaved_sources_in_any_chunks_give_back_their_own_episodes(plans, random):
    # Both sources use the same episode numbers; the observation's width tells nothing apart.
    episodes = [episode_steps(n, i // 2, end, (2,)) for i, (n, end) in enumerate(plans)]
    wanted = {"a": episodes[::2], "b": episodes[1::2]}
    unsent = {source: Transitions.joined(parts) for source, parts in wanted.items()}
    joiner, got = EpisodeJoiner(100, 10), {"a": [], "b": []}
    while sources := [source for source, steps in unsent.items() if steps.size]:
        source, count = random.choice(sources), random.randint(1, 6)
        got[source] += runs_in(joiner.add(source, unsent[source].only(slice(0, count)), now=0))
        unsent[source] = unsent[source].only(slice(count, None))
    np.testing.assert_equal(got, wanted)


def test_no_run_of_rows_reaches_over_a_missing_step_or_into_the_next_episode():
    first, second = episode_steps(9, 0), episode_steps(9, 1)
    steps = Transitions.joined(
        [first.only(slice(0, 2)), first.only(slice(3, 5)), second.only(slice(5, 9))]
    )
    runs = runs_in(EpisodeJoiner(100, 10).add("a", steps, now=0))
    assert [run.step.tolist() for run in runs] == [[0, 1], [3, 4], [5, 6, 7, 8]]


def test_unfinished_episodes_are_bounded_in_size_and_age_and_lose_nothing():
    joiner, unfinished = EpisodeJoiner(max_rows=5, max_age=10), episode_steps(3, ending=None)
    assert not list(joiner.add("a", unfinished, now=0))
    assert [(s, run.size) for s, run in joiner.add("b", unfinished, now=1)] == [("a", 3)]
    assert not list(joiner.expire(now=11))
    assert [(s, run.size) for s, run in joiner.expire(now=12)] == [("b", 3)]
    assert joiner.held_rows == 0
