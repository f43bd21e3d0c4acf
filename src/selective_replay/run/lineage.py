"""Whose experience a memory holds, and how one memory begins from others."""

import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import blake2b

from selective_replay.errors import InputError
from selective_replay.memory import tables
from selective_replay.memory.merging import continue_from, merge_kept
from selective_replay.memory.replay import ReplayMemory
from selective_replay.persistence.disk import look_at
from selective_replay.persistence.storage import State
from selective_replay.run.folder import RunFolder
from selective_replay.run.sizing import build_memory
from selective_replay.settings.model import Settings

Lineage = dict[str, int]
"""The transitions that each run was offered: this one, and those that it began from."""


def open_memory(folder: RunFolder) -> tuple[ReplayMemory, State]:
    """Return a run's checked memory and its owner's state, without changing the folder."""
    memory = build_memory(folder.saved_settings())
    state = look_at(folder.memory, partial(tables.read, memory=memory))
    if state is None:
        raise InputError(f"{folder.root} holds no memory yet")
    return memory, state


def begin_run(memory: ReplayMemory, settings: Settings, inherited: Lineage) -> str:
    """Name a new run, and give it keys of its own: a merge needs them to be independent."""
    name, vehicle = uuid.uuid4().hex, settings.vehicle.id
    if vehicle or inherited:
        words = settings.seed, name if vehicle == "auto" else vehicle, sum(inherited.values())
        memory.reseed(int(blake2b(repr(words).encode(), digest_size=16).hexdigest(), 16))
    return name


def inherit(memory: ReplayMemory, earlier: RunFolder) -> Lineage:
    part, state = open_memory(earlier)
    if memory.episodic.capacity:
        merge_kept(memory, [part])
    continue_from(memory, part.offered, recent=part)
    if part.offered and not len(memory):
        raise InputError(
            f"the transitions in {earlier.root} fit neither store: repeat its memory.*"
        )
    return state["lives"]


def merge(memory: ReplayMemory, folders: Sequence[RunFolder]) -> Lineage:
    """Join the long-term stores. The FIFO stays empty, as it would favour one vehicle."""
    lineage: Lineage = {}

    def parts() -> Iterator[ReplayMemory]:
        for folder in folders:
            part, state = open_memory(folder)
            for name, rows in state["lives"].items():
                lineage[name] = max(rows, lineage.get(name, 0))
            yield part

    merge_kept(memory, parts())
    if not len(memory):
        raise InputError("these memories hold nothing in their long-term stores")
    continue_from(memory, sum(lineage.values()))
    return lineage
