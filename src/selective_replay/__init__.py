"""Lifelong learning in fixed memory. The names below are the package's public Python API."""

from selective_replay.errors import InputError
from selective_replay.memory.batch import Batch
from selective_replay.memory.replay import ReplayMemory
from selective_replay.memory.strategy import RankedStrategy
from selective_replay.registration import register_environment as _register_environment

__all__ = ["Batch", "InputError", "RankedStrategy", "ReplayMemory"]

_register_environment()
