from collections import Counter

from helpers import numbered_rows

from selective_replay import ReplayMemory
from selective_replay.memory.census import MAX_COUNTS, MAX_SPANS, Census


def test_the_counts_are_true_and_stay_few():
    memory, census = ReplayMemory((3,), fifo=5, episodic=50, seed=0), Census()
    for start in range(0, 30_000, 20):
        census.label_next(memory, "aba"[start // 10_000])
        memory.add(**numbered_rows(start, start + 20))
        census.count_if_due(memory, start)
    truth = Counter("aba"[id // 10_000] for id in memory.episodic.contents().id)
    assert census.count(memory, 0)["rows"] == truth
    assert MAX_COUNTS / 2 <= len(census.counts) <= MAX_COUNTS
    assert census.counts[0]["rows"] == {"a": 50}


def test_labels_that_never_rest_take_bounded_room():
    memory, census = ReplayMemory((3,)), Census()
    for number in range(3 * MAX_SPANS):
        census.label_next(memory, str(number))
        memory.add(**numbered_rows(number, number + 1))
    assert len(census.starts) == MAX_SPANS + 1
