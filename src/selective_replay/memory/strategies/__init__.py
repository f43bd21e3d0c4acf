"""The ways of choosing what the episodic store keeps: ours, and those in users' own files."""

import os
import runpy
from functools import cache
from pathlib import Path

from selective_replay.errors import InputError, unknown
from selective_replay.memory.strategies.base import Strategy
from selective_replay.memory.strategies.coverage import Coverage
from selective_replay.memory.strategies.priority import Reward, Surprise
from selective_replay.memory.strategies.reservoir import Distribution, Stratified

STRATEGIES: dict[str, type[Strategy]] = {
    "surprise": Surprise,
    "reward": Reward,
    "distribution": Distribution,
    "coverage": Coverage,
    "stratified": Stratified,
}
VARIABLE = "SELECTIVE_REPLAY_STRATEGIES"
"""Not a setting, since opening someone's run must not execute anything."""


def strategy_named(name: str) -> type[Strategy]:
    if name in STRATEGIES:
        return STRATEGIES[name]
    if name not in (files := strategy_files()):
        raise unknown("strategy", name, [*STRATEGIES, *files])
    return load_strategy(files[name])


def strategy_files() -> dict[str, Path]:
    """Return each file under its strategy's name, which is the file's own."""
    given = filter(None, os.environ.get(VARIABLE, "").split(os.pathsep))
    return {path.stem.lower(): path.expanduser().absolute() for path in map(Path, given)}


@cache
def load_strategy(path: Path) -> type[Strategy]:
    if not path.is_file():
        raise InputError(f"{VARIABLE} names {path}, which is no file")
    try:
        names = runpy.run_path(str(path), run_name=VARIABLE)
    except Exception as error:
        raise InputError(f"{path} fails with {type(error).__name__}: {error}") from None
    classes = (each for each in names.values() if isinstance(each, type))
    own = [each for each in classes if issubclass(each, Strategy) and each.__module__ == VARIABLE]
    if len(own) != 1 or own[0].__abstractmethods__:
        raise InputError(f"{path} should define one subclass of RankedStrategy, with `rank`")
    return own[0]
