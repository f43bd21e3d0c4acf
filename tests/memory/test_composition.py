from collections import Counter

from selective_replay import ReplayMemory
from selective_replay.memory.composition import MAX_COUNTS, MAX_SPANS, Composition

from tests.support.helpers import numbered_rows


def test_the_counts_are_true_and_stay_few():
    memory, composition = ReplayMemory((3,), fifo=5, episodic=50, seed=0), Composition()
    for start in range(0, 30_000, 20):
        composition.label_next(memory, "aba"[start // 10_000])
        memory.add(**numbered_rows(start, start + 20))
        composition.count_if_due(memory, start)
    truth = Counter("aba"[id // 10_000] for id in memory.episodic.contents().id)
    assert composition.count(memory, 0)["rows"] == truth
    assert MAX_COUNTS / 2 <= len(composition.counts) <= MAX_COUNTS
    assert composition.counts[0]["rows"] == {"a": 50}


def test_labels_that_never_rest_take_bounded_room():
    memory, composition = ReplayMemory((3,)), Composition()
    for number in range(3 * MAX_SPANS):
        composition.label_next(memory, str(number))
        memory.add(**numbered_rows(number, number + 1))
    assert len(composition.starts) == MAX_SPANS + 1
