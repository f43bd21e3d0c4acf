"""From the settings to an empty memory, and to what it takes of RAM and disk."""

from typing import Any

import numpy as np

from selective_replay.errors import InputError
from selective_replay.memory.replay import ReplayMemory
from selective_replay.memory.transitions import DTYPES
from selective_replay.settings.model import Settings

SMALL_FILES = 32 * 2**20
USUAL_SLOTS = {"encounters": (900, 4110), "objects": (100, 4280)}
"""Of the FIFO and of the long-term store. With these the memory takes 2.1 MB, as it does with
1,000 slots of `path_time`. With `encounters`, the FIFO holds about one episode."""


def unfinished_allowance(settings: Settings) -> tuple[int, int]:
    """Return the transitions and the bytes that unfinished episodes may take."""
    values = (1 if settings.space.closed_loop else 2) * int(np.prod(settings.space.shape))
    row = 4 * values + sum(dtype.itemsize for dtype in DTYPES.values())
    # Stored memories were sized without these columns, so fewer transitions are held.
    later = sum(DTYPES[name].itemsize for name in ("result", "alternatives") if name in DTYPES)
    rows, budget = settings.memory.unfinished_rows, settings.memory.budget
    rows = min(rows, budget // 10 // (row - later)) if budget else rows
    allowed = rows * (row - later)
    return allowed // row if budget else rows, allowed


def memory_options(settings: Settings) -> dict[str, Any]:
    own = settings.memory
    fifo, episodic = USUAL_SLOTS.get("" if own.budget else settings.space.encoder, (None, None))
    return {
        "fifo": fifo if own.fifo < 0 else own.fifo,
        "episodic": episodic if own.episodic < 0 else own.episodic,
        "strategy": own.strategy,
        "budget": own.budget - unfinished_allowance(settings)[1] if own.budget else None,
        "precision": own.precision,
        "observation_range": settings.observation_range,
        "episodic_share": own.episodic_share,
        "num_actions": len(settings.space.actions),
        "buckets": own.buckets,
        "coverage_distance": own.coverage_distance,
        "coverage_group": own.coverage_group,
        "seed": settings.seed,
        **({"next_observations": False} if settings.space.closed_loop else {}),
    }


def build_memory(settings: Settings) -> ReplayMemory:
    try:
        return ReplayMemory(settings.space.shape, **memory_options(settings))
    except InputError as error:
        raise InputError(f"{error}: change memory.budget, memory.fifo or memory.episodic") from None


def check_disk_limit(settings: Settings, memory: ReplayMemory) -> None:
    """At worst there are the memory, its copy before, a copy under way, and a damaged one."""
    limit, needed = settings.run.disk_limit, 4 * memory.nbytes + SMALL_FILES
    if limit and limit < needed:
        raise InputError(f"run.disk_limit must be at least {needed:,} bytes for this memory")
    if limit and settings.bag.record:
        raise InputError("bag.record knows no end, so it does not go with run.disk_limit")
