"""Lifelong learning in fixed memory. The names in `__all__` are the public Python API."""

from contextlib import suppress
from pathlib import Path

from selective_replay.errors import InputError
from selective_replay.memory.fields import Batch
from selective_replay.memory.replay import ReplayMemory
from selective_replay.memory.strategies.base import RankedStrategy

__all__ = ["Batch", "InputError", "RankedStrategy", "ReplayMemory"]

_PACKAGE = Path(__file__).resolve().parent
SHARE = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parents[1]
"""Holds `base/`, `config/` and `sim/`: inside an installed package, or at the top of a checkout."""

with suppress(ImportError):  # A vehicle needs no Gymnasium.
    from gymnasium import register

    register(
        "selective_replay/Intersection-v0", f"{__name__}.worlds.intersection_env:IntersectionEnv"
    )
    register(
        "selective_replay/FourRooms-v0",
        f"{__name__}.worlds.four_rooms:FourRoomsEnv",
        max_episode_steps=100,
    )
