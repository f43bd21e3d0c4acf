"""The replay buffer: each transition is offered to both stores, and each batch draws from both."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from selective_replay.errors import InputError
from selective_replay.memory import fields, snapshot
from selective_replay.memory.budget import parse_bytes, sizes_from_budget, sizes_from_counts
from selective_replay.memory.fields import OBSERVATIONS, Batch, Column, Columns, Layout
from selective_replay.memory.precision import precision_named
from selective_replay.memory.stores import EpisodicStore, FifoStore, gather
from selective_replay.memory.strategies import strategy_named
from selective_replay.memory.strategies.base import Options, Strategy
from selective_replay.memory.template import KIND, SKETCH, Template, flattened
from selective_replay.persistence.storage import State

Arrays = ArrayLike | Mapping[str, Any]


class ReplayMemory:
    """A FIFO and a selective long-term store, in preallocated arrays. Not safe across threads.

    Args:
        observation_shape: The shape of one observation. For anything but one array of floats and
            a discrete action, use `like`.
        fifo: Transitions in the FIFO; 100 without a budget.
        episodic: Transitions in the long-term store; 900 without a budget. 0 gives a plain FIFO.
        strategy: `stratified`, `distribution`, `coverage`, `surprise`, `reward`, or a
            `RankedStrategy` class.
        budget: Bytes, or a size such as "64MiB". A store whose transitions are not given takes the
            bytes that remain; if neither is given, a tenth of the transitions go to the FIFO.
        precision: How observations are stored: `float32`, `float16` or `uint8`. They always
            come back as float32.
        observation_range: For `uint8`: the lowest and the highest value that is accepted.
        next_observations: False halves the bytes where every transition is terminal. The column
            `next_observation` then has the shape (n, 0), both in `add` and in batches.
        episodic_share: The part of each batch that comes from the long-term store.
        num_actions: If given, actions beyond it are refused.
        buckets: Whether `stratified` favours what is unusual, within each of its strata.
        coverage_distance: The radius of a neighbourhood. 0 lets it grow with what is kept.
        coverage_group: How many stored transitions an offer is compared with. 0 compares with all.
        seed: Makes selection and sampling repeatable.
    """

    def __init__(
        self,
        observation_shape: Sequence[int] | Template,
        *,
        fifo: int | None = None,
        episodic: int | None = None,
        strategy: str | type[Strategy] = "distribution",
        budget: int | str | None = None,
        precision: str = "float32",
        observation_range: tuple[float, float] = (0, 255),
        next_observations: bool = True,
        episodic_share: float = 0.5,
        num_actions: int | None = None,
        buckets: bool = True,
        coverage_distance: float = 0.0,
        coverage_group: int = 1000,
        seed: int | None = None,
    ) -> None:
        if not 0 <= episodic_share <= 1:
            raise InputError(f"episodic_share should be from 0 to 1, not {episodic_share}")
        if not 0 <= coverage_distance < np.inf:
            raise InputError(f"coverage_distance should be 0 or more, not {coverage_distance}")
        self._fifo_rows = None if fifo is None else _whole("fifo", fifo, 0)
        self._episodic_rows = None if episodic is None else _whole("episodic", episodic, 0)
        self._budget = None if budget is None else parse_bytes(budget)
        self._num_actions = None if num_actions is None else _whole("num_actions", num_actions, 1)
        self._episodic_share = episodic_share
        self.strategy_class = strategy if isinstance(strategy, type) else strategy_named(strategy)
        self.precision = precision_named(precision, observation_range)
        group = _whole("coverage_group", coverage_group, 0)
        self._options = Options(coverage_distance, group, self.precision, buckets=bool(buckets))
        self.arguments = {
            "fifo": self._fifo_rows,
            "episodic": self._episodic_rows,
            "strategy": "" if isinstance(strategy, type) else strategy,
            "budget": self._budget,
            "precision": self.precision.dtype.name,
            "observation_range": np.ravel(observation_range).astype(float).tolist(),
            "next_observations": bool(next_observations),
            "episodic_share": float(episodic_share),
            "num_actions": self._num_actions,
            "buckets": bool(buckets),
            "coverage_distance": float(coverage_distance),
            "coverage_group": group,
        }
        """As JSON values, for `save`."""
        # Two streams, so that what is kept does not depend on how often batches are drawn.
        entropy = None if seed is None else _whole("seed", seed, 0)
        self._selection_rng, self._sampling_rng = np.random.default_rng(entropy).spawn(2)
        self._offered = 0
        self.needs = self.strategy_class.needs if episodic != 0 else ()
        """The further columns that the strategy ranks by."""
        self._describe(observation_shape, bool(next_observations))
        self.allocate({})

    @classmethod
    def like(cls, example: Mapping[str, Any], **options: Any) -> "ReplayMemory":
        """Return an empty memory whose fields, shapes and dtypes are those of `example`.

        `example` is a dictionary of the arguments of `add`. Any but `reward` and `discount` may be
        a dictionary of arrays, and an action may be continuous. `options` are as for the class,
        except that each array is stored as it is, so there is no `precision`.
        """
        return cls(Template.of(example), **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to one safetensors file, which is replaced atomically."""
        snapshot.write(self, Path(path))

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], strategy: type[Strategy] | None = None
    ) -> "ReplayMemory":
        """Return a saved memory, which goes on just as the original would.

        A file holds no code, so give `strategy` again if it was given as a class.
        """
        return snapshot.read(cls, Path(path), strategy)

    def _describe(self, given: Sequence[int] | Template, next_observations: bool) -> None:
        """Settle the columns that every transition has, and what else takes bytes."""
        ranked_by = dict.fromkeys(self.needs, Column(fields.FLOAT))
        selects, own_bytes = self._episodic_rows != 0, 0
        self.template = template = given if isinstance(given, Template) else None
        self._summaries: Layout = {}
        self._actions: float | None
        if not isinstance(given, Template):
            shape = tuple(_whole("observation_shape", n, 1) for n in np.ravel(given))
            self._required = fields.standard_layout(shape, next_observations) | ranked_by
            self._rounded, self._actions = set(self._required), self._num_actions or math.inf
        else:
            if self.precision.compact:
                raise InputError("`like` stores each array as it is: give it in the dtype to keep")
            if not next_observations:
                raise InputError("`like` follows its example: give a next_observation of no values")
            if self._num_actions and not given.is_discrete:
                raise InputError("num_actions is for an action that is one whole number")
            shape = (given.sketch_size,)
            self._required = given.layout | {
                k: v for k, v in ranked_by.items() if k not in given.layout
            }
            self._rounded, self._actions = given.standard | set(self.needs), self._num_actions
            if selects and self.strategy_class.compares:
                self._summaries = {
                    SKETCH: Column(fields.FLOAT, shape),
                    KIND: Column(fields.INTEGER),
                }
                self._options = replace(self._options, observation=SKETCH, action=KIND)
                own_bytes = given.signs.nbytes
        self._form = template or self.precision
        self._fixed_bytes = own_bytes + self.strategy_class.fixed_bytes(shape) if selects else 0

    def __len__(self) -> int:
        """The slots in use. A transition that is in both stores counts twice."""
        return len(self.fifo) + len(self.episodic)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the columns, since the stores hold every part of them."""
        return {name: value for name, value in vars(self).items() if name != "columns"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy of a view is no view, so make the stores windows on shared columns again."""
        vars(self).update(state)
        recent, kept, edge = self.fifo.columns, self.episodic.columns, self.fifo.capacity
        self.columns = {n: np.concatenate((c, kept[n]), dtype=c.dtype) for n, c in recent.items()}
        for name, column in self.columns.items():
            recent[name], kept[name] = column[:edge], column[edge:]

    @property
    def offered(self) -> int:
        """How many transitions were ever added."""
        return self._offered

    @property
    def nbytes(self) -> int:
        """The bytes that the memory takes when full, the strategy's keys and indexes included."""
        columns = sum(column.nbytes for column in self.columns.values())
        return columns + self._fixed_bytes + self.episodic.capacity * self.strategy_class.slot_bytes

    def add(
        self,
        *,
        observation: Arrays,
        action: Arrays,
        reward: ArrayLike,
        discount: ArrayLike,
        next_observation: Arrays,
        **columns: Arrays,
    ) -> None:
        """Offer n transitions to both stores, or raise `InputError` and change nothing.

        `discount` multiplies the next state's value, and is 0 where the episode terminated.
        Further columns are stored exactly. The first call settles which there are, and their types.
        `surprise` needs `td_error`, and `reward` needs `returns`.
        """
        given: dict[str, Any] = {
            "observation": observation,
            "action": action,
            "reward": reward,
            "discount": discount,
            "next_observation": next_observation,
            **columns,
        }
        if template := self.template:
            given = flattened(given)
        layout = self.layout if self._offered else self._layout_for(given)
        rows = fields.checked_columns(layout, given, self._actions, self._rounded)
        count = len(rows["reward"])
        if not count:
            return
        if self.precision.compact:
            for name in OBSERVATIONS:
                self.precision.check(name, rows[name])
                rows[name] = self.precision.pack(rows[name])
        if layout != self.layout:
            self.allocate(layout)
        if template and self._summaries:
            rows |= template.summaries(rows)
        rows["id"] = np.arange(self._offered, self._offered + count)
        self.episodic.offer(rows)  # First, since a user's strategy may raise.
        self.fifo.offer(rows)
        self._offered += count

    def sample(self, size: int) -> Batch:
        """Draw with replacement: first the FIFO's transitions, then the long-term store's.

        With `stratified`, the batch has a float32 `weight` with a mean of about 1. A loss that
        multiplies each transition by it sees outcomes as often as similar scenes had them.
        If you store a `weight` column of your own, this one is called `sampling_weight`.
        """
        if type(size) is not int or size < 1:
            size = _whole("size", size, 1)
        if not self._offered:
            raise InputError("the memory is empty: add transitions before sampling")
        spans, starts, recent = _draw_plan(
            size, len(self.fifo), len(self.episodic), self.fifo.capacity, self._episodic_share
        )
        chances = self._sampling_rng.random(size)
        slots = (chances * spans).astype(np.intp)
        weights = None
        if (strategy := self.episodic.strategy) is not None:
            if recent < size:
                strategy.skew_draws(slots[recent:], chances[recent:])
            weights = strategy.weights_of(slots[recent:])
        slots += starts
        batch = gather(self.columns, slots, self._form)
        if weights is not None:
            name = "sampling_weight" if "weight" in vars(batch) else "weight"
            vars(batch).setdefault(name, np.concatenate((np.ones(recent, np.float32), weights)))
        return batch

    def _layout_for(self, given: dict[str, ArrayLike]) -> Layout:
        for name in set(self.needs) - given.keys():
            raise InputError(f"this strategy ranks transitions by '{name}': pass {name}=... to add")
        if self.template:
            return self._required
        further = {n: fields.column_like(n, v) for n, v in given.items() if n not in self._required}
        return self._required | further if further else self._required

    def state(self) -> State:
        """Return all but the columns and the strategy's arrays, which are saved in parts."""
        own = self.episodic.state().items()
        return {
            "layout": {name: [c.dtype.str, c.shape] for name, c in self.layout.items()},
            "precision": self.precision.dtype.name,
            "offered": self._offered,
            "sizes": [len(self.fifo), len(self.episodic)],
            "capacities": [self.fifo.capacity, self.episodic.capacity],
            "fifo_next": self.fifo.next_slot,
            "selection_rng": self._selection_rng.bit_generator.state,
            "sampling_rng": self._sampling_rng.bit_generator.state,
            "strategy": {name: value for name, value in own if not isinstance(value, np.ndarray)},
        }

    def restore(self, state: State, arrays: Columns) -> None:
        """Take up a state and the strategy's arrays, once the columns are filled."""
        self.fifo.restore(state["sizes"][0], state["fifo_next"])
        self.episodic.restore(state["sizes"][1], state["strategy"] | arrays)
        self._offered = state["offered"]
        self._selection_rng.bit_generator.state = state["selection_rng"]
        self._sampling_rng.bit_generator.state = state["sampling_rng"]

    def reseed(self, seed: int) -> None:
        """Draw other keys from here on, as each vehicle of a fleet must."""
        self._selection_rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state

    def renumber(self, offered: int) -> None:
        """After a merge: number what is kept from 0, and count on from `offered`."""
        ids = self.episodic.ids
        ids[np.argsort(ids)] = np.arange(len(ids))
        self._offered = max(offered, len(ids))

    def allocate(self, layout: Layout) -> None:
        """Empty the stores, and give them these columns beside the required ones."""
        layout = self._required | layout
        stored = layout | self._summaries | {"id": Column(fields.INTEGER)}
        for name in () if self.template else OBSERVATIONS:
            if layout[name].shape != self._required[name].shape:
                raise InputError(
                    f"the stored transitions' {name} has shape {layout[name].shape}, "
                    f"but this memory's has {self._required[name].shape}"
                )
            stored[name] = Column(self.precision.dtype, layout[name].shape)
        if self._budget is None:
            fifo, episodic = sizes_from_counts(self._fifo_rows, self._episodic_rows)
        else:
            row = sum(column.nbytes for column in stored.values())
            slot = row + self.strategy_class.slot_bytes
            fifo, episodic = sizes_from_budget(
                self._budget, self._fifo_rows, self._episodic_rows, row, slot, self._fixed_bytes
            )
        try:
            # Both stores share the columns, so that a batch is one gather from each.
            columns = {n: np.zeros((fifo + episodic, *c.shape), c.dtype) for n, c in stored.items()}
        except (MemoryError, ValueError):
            raise InputError(
                f"{fifo + episodic:,} transitions do not fit in this machine's RAM"
            ) from None
        long_term: Columns = {name: column[fifo:] for name, column in columns.items()}
        strategy = (
            self.strategy_class(long_term, self._selection_rng, self._options) if episodic else None
        )
        self.layout: Layout = layout
        self.columns = columns
        self.fifo: FifoStore = FifoStore(
            {n: column[:fifo] for n, column in columns.items()}, self._form
        )
        self.episodic: EpisodicStore = EpisodicStore(long_term, self._form, strategy)


@lru_cache(maxsize=8)
def _draw_plan(
    size: int, recent: int, kept: int, first_kept: int, share: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return, for each row of a batch, how many slots it is drawn from and the first of them.

    Then, how many of the transitions are the FIFO's.
    """
    from_kept = round(size * (share if recent and kept else kept > 0))
    counts = size - from_kept, from_kept
    spans = np.array((recent, kept), float).repeat(counts)
    return spans, np.array((0, first_kept)).repeat(counts), counts[0]


def _whole(name: str, value: Any, lowest: int) -> int:
    whole = isinstance(value, int | float | np.integer | np.floating) and value % 1 == 0
    if not whole or value < lowest:
        raise InputError(f"{name} should be a whole number from {lowest} up, not {value!r}")
    return int(value)
