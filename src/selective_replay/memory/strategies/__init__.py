"""The ways of choosing what the episodic store keeps, one to a file."""

from selective_replay.errors import unknown
from selective_replay.memory.strategies.base import Strategy
from selective_replay.memory.strategies.coverage import Coverage
from selective_replay.memory.strategies.plugins import load_strategy, strategy_files
from selective_replay.memory.strategies.priority import Reward, Surprise
from selective_replay.memory.strategies.reservoir import Distribution, Stratified

STRATEGIES: dict[str, type[Strategy]] = {
    "surprise": Surprise,
    "reward": Reward,
    "distribution": Distribution,
    "coverage": Coverage,
    "stratified": Stratified,
}


def strategy_named(name: str) -> type[Strategy]:
    if name in STRATEGIES:
        return STRATEGIES[name]
    if name not in (files := strategy_files()):
        raise unknown("strategy", name, [*STRATEGIES, *files])
    return load_strategy(files[name])
