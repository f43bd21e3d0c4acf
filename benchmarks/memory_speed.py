"""Adding and drawing transitions, beside cpprb and TorchRL."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import cpprb
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import ReplayBuffer
from tensordict import TensorDict
from torchrl import data as torchrl

from selective_replay import ReplayMemory
from selective_replay.memory.precision import PRECISIONS

from benchmarks.measuring import Row, dearer, faster, in_turn, seconds_each

WIDTH, ADDED, DRAWN = 103, 5, 60
CAPACITIES = (1_000, 10_000, 100_000)
RANKS = {"distribution": (), "surprise": ("td_error",), "reward": ("returns",), "stratified": ()}
Columns = dict[str, np.ndarray]
Step = Callable[[], object]

curves: dict[str, dict[int, float]] = {}
"""Median seconds by capacity, for the plot."""


def random_rows(count: int, seed: int = 0, further: tuple[str, ...] = ()) -> Columns:
    rng = np.random.default_rng(seed)
    return {
        "observation": rng.random((count, WIDTH), np.float32),
        "action": rng.integers(5, size=count),
        "next_observation": rng.random((count, WIDTH), np.float32),
        "reward": rng.standard_normal(count, np.float32),
        "discount": (rng.random(count) > 0.2).astype(np.float32),
        **{name: rng.random(count, np.float32) for name in further},
    }


def offers(further: tuple[str, ...] = ()) -> Iterator[Columns]:
    """Return more chunks than any measurement takes, so that no rank comes twice."""
    return itertools.cycle([random_rows(ADDED, seed, further) for seed in range(1, 3001)])


def ours(capacity: int, strategy: str) -> Step:
    fifo = capacity // 10
    memory = ReplayMemory(
        (WIDTH,), fifo=fifo, episodic=capacity - fifo, strategy=strategy, num_actions=5, seed=0
    )
    memory.add(**random_rows(capacity, further=RANKS[strategy]))
    chunks = offers(RANKS[strategy])

    def step() -> object:
        memory.add(**next(chunks))
        return memory.sample(DRAWN)

    return step


def empty_cpprb(capacity: int, dtype: str = "float32") -> cpprb.ReplayBuffer:
    types = {
        name: {"shape": WIDTH, "dtype": dtype} if column.ndim > 1 else {"dtype": column.dtype}
        for name, column in random_rows(1).items()
    }
    return cpprb.ReplayBuffer(capacity, types)


def full_cpprb(capacity: int, dtype: str = "float32") -> cpprb.ReplayBuffer:
    ring = empty_cpprb(capacity, dtype)
    ring.add(**random_rows(capacity))
    return ring


def cpprb_ring(capacity: int) -> Step:
    ring, chunks = full_cpprb(capacity), offers()

    def step() -> object:
        ring.add(**next(chunks))
        return ring.sample(DRAWN)

    return step


def torchrl_stores(capacity: int) -> Step:
    def as_tensors(rows: Columns) -> TensorDict:
        return TensorDict({n: torch.from_numpy(c) for n, c in rows.items()}, len(rows["action"]))

    def store(size: int, **options: object) -> torchrl.ReplayBuffer:
        storage = torchrl.LazyTensorStorage(size)
        buffer = torchrl.TensorDictReplayBuffer(storage=storage, batch_size=DRAWN // 2, **options)
        buffer.extend(as_tensors(random_rows(size, further=("key",))))
        return buffer

    top = torchrl.TensorDictMaxValueWriter(rank_key="key")
    stores = store(capacity // 10), store(capacity - capacity // 10, writer=top)
    chunks = itertools.cycle([as_tensors(c) for c in itertools.islice(offers(("key",)), 500)])

    def step() -> object:
        rows = next(chunks)
        for each in stores:
            each.extend(rows)
        return [each.sample() for each in stores]

    return step


def adding_and_drawing() -> Iterator[Row]:
    """The stores have only just filled, so they take most offers: our dearest case."""
    for capacity in CAPACITIES:
        rivals = {name: seconds_each(ours(capacity, name), 150) for name in RANKS}
        rivals["cpprb"] = seconds_each(cpprb_ring(capacity), 150)
        rivals["TorchRL"] = seconds_each(torchrl_stores(capacity), 25)
        times = in_turn(rivals, 15)
        for name in ("distribution", "cpprb", "TorchRL"):
            curves.setdefault(name, {})[capacity] = float(np.median(times[name]))
        if capacity == CAPACITIES[1]:
            continue
        work, base = f"Add 5, draw 60, capacity {capacity:,}", times["distribution"]
        yield faster(work, base, "cpprb", times["cpprb"], " µs", 1)
        yield faster(work, base, "TorchRL", times["TorchRL"], " µs", 8)
        work = "The same with `stratified`"
        yield faster(work, times["stratified"], "cpprb", times["cpprb"], " µs", 1)
        for name in ("surprise", "reward"):
            yield dearer(f"The same with `{name}`", times[name], "`distribution`", base, " µs", 2)


def filling() -> Iterator[Row]:
    capacity, chunks = CAPACITIES[-1], [random_rows(1000, seed) for seed in range(300)]
    fifo, limits = capacity // 10, {"distribution": 2, "stratified": 5}

    def fill(name: str) -> None:
        if name == "cpprb":
            store = empty_cpprb(capacity)
        else:
            store = ReplayMemory((WIDTH,), fifo=fifo, episodic=capacity - fifo, strategy=name)
        for chunk in chunks:
            store.add(**chunk)

    times = in_turn({n: seconds_each(partial(fill, n), 1) for n in (*limits, "cpprb")}, 5)
    for name, limit in limits.items():
        work = f"Fill {capacity:,} slots three times, 1,000 at a time, `{name}`"
        yield dearer(work, times[name], "cpprb", times["cpprb"], " ms", limit)


def covering(capacity: int, chunks: Iterator[Columns]) -> Step:
    memory = ReplayMemory((WIDTH,), fifo=0, episodic=capacity, strategy="coverage", seed=0)
    memory.add(**random_rows(capacity))
    return lambda: memory.add(**next(chunks))


def brute_force(capacity: int, chunks: Iterator[Columns]) -> Step:
    """Only the count, by one matrix product for each transition. It stores and evicts nothing."""
    points = random_rows(capacity)["observation"]
    squares = np.square(points).sum(axis=1)

    def count(point: np.ndarray) -> int:
        return np.count_nonzero(squares - 2 * (points @ point) + point @ point <= 12.0)

    return lambda: [count(point) for point in next(chunks)["observation"]]


def coverage() -> Iterator[Row]:
    rivals = {
        f"{name} {capacity}": seconds_each(make(capacity, offers()), calls)
        for capacity in CAPACITIES
        for name, make, calls in (("coverage", covering, 40), ("brute force", brute_force, 4))
    }
    times = {name: each / ADDED for name, each in in_turn(rivals, 15).items()}
    for capacity in CAPACITIES:
        own, brute = times[f"coverage {capacity}"], times[f"brute force {capacity}"]
        for name, each in (("coverage", own), ("brute force", brute)):
            curves.setdefault(name, {})[capacity] = float(np.median(each))
        work = f"`coverage`, a transition, capacity {capacity:,}"
        yield faster(work, own, "brute force", brute, " µs", 10 if capacity == 100_000 else None)
        if (tenth := times.get(f"coverage {capacity // 10}")) is not None:
            yield dearer(work, own, f"capacity {capacity // 10:,}", tenth, " µs", 3)


def density() -> Iterator[Row]:
    """Each library's own arrays, with both observations of a transition stored."""
    size, rows_in_mib = 1000, lambda nbytes: f"{2**20 * size // nbytes:,}"
    for precision in PRECISIONS:
        memory = ReplayMemory((WIDTH,), budget="1MiB", precision=precision)
        arrays = full_cpprb(size, precision).get_all_transitions().values()
        box = spaces.Box(0, 1, (WIDTH,), np.dtype(precision).type)
        sb3 = vars(ReplayBuffer(size, box, spaces.Discrete(5), "cpu")).values()
        peers = {
            "cpprb": sum(each.nbytes for each in arrays),
            "SB3": sum(each.nbytes for each in sb3 if isinstance(each, np.ndarray)),
        }
        beside = "; ".join(f"{name}: {rows_in_mib(nbytes)}" for name, nbytes in peers.items())
        own = f"{memory.fifo.capacity + memory.episodic.capacity:,}"
        yield Row(f"Transitions in 1 MiB, `{precision}`", own, beside, "", "", None)
