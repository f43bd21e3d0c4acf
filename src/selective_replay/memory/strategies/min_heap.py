"""Stable-Baselines3 pickles its buffer, and those that users saved earlier name this class."""

from selective_replay.memory.strategies.rank_queue import RankQueue
from selective_replay.persistence.storage import State


class MinHeap(RankQueue):
    def __setstate__(self, state: State) -> None:
        super().__init__(state["ranks"])
