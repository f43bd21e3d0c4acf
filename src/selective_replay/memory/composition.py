"""Where the kept transitions came from, over time. Only reports read it."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from selective_replay.memory.replay import ReplayMemory
from selective_replay.memory.stores import Store
from selective_replay.persistence.storage import State

MAX_COUNTS = 64
MAX_SPANS = 1000
MAX_LABEL_LENGTH = 100


def counted_store(memory: ReplayMemory) -> Store:
    return memory.episodic if memory.episodic.capacity else memory.fifo


@dataclass
class Composition:
    """A transition's label follows from its id, so that it takes no room in the stores."""

    starts: list[int] = field(default_factory=lambda: [0])
    """The first id of each span of transitions with one label."""
    labels: list[str] = field(default_factory=lambda: [""])
    counts: list[State] = field(default_factory=list)
    interval: int = 64
    """Transitions between two counts. It doubles whenever every other count is let go."""

    def label_next(self, memory: ReplayMemory, label: str) -> None:
        label = label[:MAX_LABEL_LENGTH]
        if len(self.starts) >= MAX_SPANS:  # Publishers that take turns would never let it rest.
            label = ""
        if label != self.labels[-1]:
            self.starts.append(memory.offered)
            self.labels.append(label)

    def count_if_due(self, memory: ReplayMemory, episodes: int) -> None:
        last = self.counts[-1]["transitions"] if self.counts else 0
        if len(self.labels) > 1 and memory.offered - last >= self.interval:
            self.counts.append(self.count(memory, episodes))
            if len(self.counts) > MAX_COUNTS:
                self.counts, self.interval = self.counts[::2], 2 * self.interval

    def count(self, memory: ReplayMemory, episodes: int) -> State:
        store, rows = counted_store(memory), Counter[str]()
        spans = np.bincount(self._spans(store.ids))
        for label, kept in zip(self.labels, spans.tolist(), strict=False):
            rows[label] += kept
        return {"episodes": episodes, "transitions": memory.offered, "rows": dict(+rows)}

    def labels_of(self, ids: np.ndarray) -> list[str]:
        return [self.labels[span] for span in self._spans(ids)]

    def _spans(self, ids: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, ids, "right") - 1
