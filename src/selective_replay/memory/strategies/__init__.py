"""The ways of choosing what the episodic store keeps, one to a file."""

from selective_replay.memory.strategies.coverage import Coverage
from selective_replay.memory.strategies.distribution import Distribution
from selective_replay.memory.strategies.reward import Reward
from selective_replay.memory.strategies.surprise import Surprise
from selective_replay.memory.strategy import Strategy

STRATEGIES: dict[str, type[Strategy]] = {
    "surprise": Surprise,
    "reward": Reward,
    "distribution": Distribution,
    "coverage": Coverage,
}
