"""A whole memory as one safetensors file, for `ReplayMemory.save` and `load`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from selective_replay.errors import InputError
from selective_replay.memory.fields import layout_from
from selective_replay.memory.stores import Store
from selective_replay.memory.strategies.base import Strategy
from selective_replay.memory.template import Template
from selective_replay.persistence.storage import read_state, write_state

if TYPE_CHECKING:
    from selective_replay.memory.replay import ReplayMemory

FORMAT = 2
"""Format 1 lacks `next_observations`, and what `stratified` keeps for its weights."""


def write(memory: ReplayMemory, path: Path) -> None:
    contents = {
        "arguments": memory.arguments,
        "is_like": memory.template is not None,
        "state": memory.state(),
        "arrays": memory.episodic.arrays(),
        "stores": [_filled(memory.fifo), _filled(memory.episodic)],
    }
    try:
        write_state(path, {"replay_memory": contents}, FORMAT)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def read(kind: type[ReplayMemory], path: Path, strategy: type[Strategy] | None) -> ReplayMemory:
    try:
        saved = read_state(path, FORMAT, oldest=1).get("replay_memory")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not saved:
        raise InputError(f"{path} was not written by ReplayMemory.save")
    arguments, state = saved["arguments"], saved["state"]
    if not (chosen := arguments["strategy"] or strategy):
        raise InputError(f"{path} was made with a strategy's class: pass it as `strategy`")
    layout = layout_from(state["layout"])
    fields = Template(layout) if saved["is_like"] else layout["observation"].shape
    memory = kind(fields, **(arguments | {"strategy": chosen}))
    memory.allocate(layout)
    for store, parts in zip((memory.fifo, memory.episodic), saved["stores"], strict=True):
        for name, part in parts:
            store.columns[name][: len(part)] = part
    memory.restore(state, saved["arrays"])
    return memory


def _filled(store: Store) -> list[tuple[str, np.ndarray]]:
    """Pairs, since a user's key could pose as one of the file's own. It is little-endian."""
    return [
        (name, column[: len(store)].astype(column.dtype.newbyteorder("<"), copy=False))
        for name, column in store.columns.items()
    ]
