"""Lifelong learning in fixed memory. The names below are the package's public Python API."""

from gymnasium import register

from selective_replay.errors import InputError
from selective_replay.memory.batch import Batch
from selective_replay.memory.replay import ReplayMemory

__all__ = ["Batch", "InputError", "ReplayMemory"]

register("selective_replay/Intersection-v0", "selective_replay.sim.env:IntersectionEnv")
