"""Filling a new memory from others, whatever their sizes and precisions."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b

import numpy as np

from selective_replay.memory.fields import OBSERVATIONS, Columns
from selective_replay.memory.replay import ReplayMemory
from selective_replay.memory.stores import EpisodicStore
from selective_replay.memory.strategies.base import RankedStrategy
from selective_replay.memory.strategies.reservoir import (
    Distribution,
    Stratified,
    positions_in,
    strata_of,
)
from selective_replay.persistence.storage import State

RANK, ARRIVAL, THRESHOLD = "$rank", "$arrival", "$threshold"
ROUNDING = 0.02
"""How far two copies of one observation may be apart, after one was stored as `uint8`."""

Offers = Iterator[tuple[Columns, np.ndarray, EpisodicStore]]
"""For each part: its long-term transitions, their slots, and their store."""


def merge_kept(target: ReplayMemory, parts: Iterable[ReplayMemory]) -> None:
    """Fill the target's long-term store from the parts', of which one is held at a time.

    A transition that several parts hold, because they began as one memory, counts once.
    """
    kind, offers = target.strategy_class, _offers(target, parts)
    if issubclass(kind, Stratified):
        _merge_strata(target, offers)
    elif issubclass(kind, RankedStrategy):
        _merge_ranks(target, offers)
    else:
        _offer_again(target, offers)


def _offers(target: ReplayMemory, parts: Iterable[ReplayMemory]) -> Offers:
    offered = 0
    for part in parts:
        if not len(store := part.episodic):
            continue
        if not offered:
            target.allocate(part.layout)
        rows = vars(store.contents())
        rows["id"] += offered
        offered += part.offered
        yield rows, np.argsort(store.ids), store


def _merge_strata(target: ReplayMemory, offers: Offers) -> None:
    kept: Columns = {}
    counts = 0
    for rows, slots, store in offers:
        assert isinstance(store.strategy, Stratified)
        state, rows[THRESHOLD] = store.state(), store.strategy.thresholds()[slots]
        rows |= {RANK: state["ranks"][slots], ARRIVAL: state["arrivals"][slots]}
        kept = _united(kept, rows)
        kept = _evenly(kept, target.episodic.capacity)
        # Not the sum, which would count a common past once for each part.
        counts = np.maximum(counts, state["counts"])
    if kept:
        own = {
            "positions": positions_in(strata_of(kept)),
            "arrivals": kept[ARRIVAL],
            "inherited": kept[THRESHOLD],
        }
        padded = {name: np.resize(each, target.episodic.capacity) for name, each in own.items()}
        _fill(target, kept, padded | {"counts": counts})


def _merge_ranks(target: ReplayMemory, offers: Offers) -> None:
    kept: Columns = {}
    floor = -np.inf
    for rows, slots, store in offers:
        state = store.state()
        kept, room = _united(kept, rows | {RANK: state["ranks"][slots]}), target.episodic.capacity
        floor = max(floor, state["highest_dropped"], *kept[RANK][:-room][-1:].tolist())
        kept = _taken(kept, slice(-room, None))
    if kept and isinstance(target.episodic.strategy, Distribution):
        # Below the floor, some part has dropped transitions, so the sample would be biased.
        _fill(target, _taken(kept, kept[RANK] > floor), {"highest_dropped": floor})
    elif kept:
        _fill(target, kept, {"highest_dropped": -np.inf})


def _offer_again(target: ReplayMemory, offers: Offers) -> None:
    seen: set[bytes] = set()
    for rows, _, _ in offers:
        digests = [_digest(rows, row) for row in range(len(rows["id"]))]
        new = np.array([digest not in seen for digest in digests])
        seen.update(digests)
        target.episodic.offer(_stored_form(_taken(rows, new), target))


def continue_from(target: ReplayMemory, offered: int, recent: ReplayMemory | None = None) -> None:
    """Make `offered` the target's count of offers, and take a memory's newest transitions."""
    if recent and target.fifo.capacity:
        if not len(target.episodic):
            target.allocate(recent.layout)
        rows = _stored_form(vars(recent.fifo.contents()), target)
        rows["id"] = np.arange(offered - len(rows["id"]), offered)
        target.fifo.offer(rows)
    target.renumber(offered)


def _united(kept: Columns, rows: Columns) -> Columns:
    """Return the transitions of both, each once, with the lowest rank first."""
    if kept:
        starts, stops = (np.searchsorted(kept[RANK], rows[RANK], s) for s in ("left", "right"))
        new = np.ones(len(starts), bool)
        for row in np.flatnonzero(stops > starts):
            apart = kept["observation"][starts[row] : stops[row]] - rows["observation"][row]
            new[row] = np.abs(apart).reshape(len(apart), -1).max(axis=1).min() > ROUNDING
        rows = {name: np.concatenate((kept[name], column[new])) for name, column in rows.items()}
    return _taken(rows, np.argsort(rows[RANK], kind="stable"))


def _evenly(rows: Columns, room: int) -> Columns:
    """Let the strata take turns at keeping their highest transitions."""
    turns = positions_in(strata_of(rows)[::-1])[::-1]
    return _taken(rows, np.sort(np.argsort(turns, kind="stable")[:room]))


def _digest(rows: Columns, row: int) -> bytes:
    parts = (column[row].tobytes() for name, column in rows.items() if name != "id")
    return blake2b(b"".join(parts), digest_size=8).digest()


def _stored_form(rows: Columns, target: ReplayMemory) -> Columns:
    return rows | {name: target.precision.pack(rows[name]) for name in OBSERVATIONS}


def _taken(rows: Columns, which: np.ndarray | slice) -> Columns:
    return {name: column[which] for name, column in rows.items()}


def _fill(target: ReplayMemory, rows: Columns, state: State) -> None:
    """Place ranked transitions in an empty store. `state` is the strategy's, but for the ranks."""
    store, rows = target.episodic, _stored_form(rows, target)
    size = len(rows[RANK])
    for name, column in store.columns.items():
        column[:size] = rows[name]
    ranks = np.append(rows[RANK], np.full(store.capacity - size, -np.inf))
    store.restore(size, state | {"ranks": ranks})
