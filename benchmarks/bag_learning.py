"""The learning figures of docs/bag-results.md. Stopped runs go on, and finished ones are read.

python benchmarks/bag_learning.py [default] [recorded] [drives]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

from commands import JOBS, PAPER, SEEDS, TRIALS, Summary, overall, per_task, summaries
from drive_bags import VEHICLE, write_tasks
from measuring import print_table

RUNS = Path("runs/bags")
DRIVES = 150
"""For each task."""
VARIANTS = {
    "Derived rows and the guard": ("guarded", []),
    "No derived rows": ("underived", ["bag.derive=false"]),
    "No derived rows, no guard": ("bare", ["bag.derive=false", "learner.guard=0"]),
    "Derived rows, no guard": ("unguarded", ["learner.guard=0"]),
}


def from_bags(bags: Path, name: str, seed: int, *settings: str) -> list[object]:
    out = RUNS / f"{name}-{seed}"
    return [
        "train",
        "--bag",
        bags,
        "bag.evaluate=true",
        TRIALS,
        f"seed={seed}",
        *settings,
        "--out",
        out,
    ]


def show(runs: dict[str, list[Summary]]) -> None:
    tasks = next(iter(runs.values()))[0]["tasks"]
    rows = (
        [
            name,
            *per_task(own, "success").values(),
            *overall(own),
            ", ".join(f"{100 * run['mean_success']:.1f}" for run in own),
        ]
        for name, own in runs.items()
    )
    print_table(["Policy", *tasks, "Mean", "Collisions", "Time-outs", "Mean by seed"], rows)


def recorded() -> None:
    live = [RUNS / f"live-{seed}" for seed in SEEDS]
    recording = [PAPER, "bag.record=true", "evaluation.interim_episodes=0", TRIALS]
    own = summaries(
        ["train", *recording, f"seed={seed}", "--out", folder]
        for seed, folder in zip(SEEDS, live, strict=True)
    )
    replayed = summaries(
        from_bags(folder / "bag", "replayed", seed, PAPER)
        for seed, folder in zip(SEEDS, live, strict=True)
    )
    show({"The run's own": own, "From its bag": replayed})


def careful_drives(seeds: tuple[int, ...] = SEEDS) -> dict[int, Path]:
    folders = {seed: RUNS / f"drives-{seed}" for seed in seeds}
    with ProcessPoolExecutor(JOBS) as pool:
        list(pool.map(write_tasks, folders.values(), repeat(DRIVES), seeds, timeout=3600))
    return folders


def default() -> None:
    folders = careful_drives(SEEDS[:1]).items()
    runs = summaries(from_bags(folder, "stratified", seed, VEHICLE) for seed, folder in folders)
    show({"The default method": runs})


def drives() -> None:
    folders = careful_drives()
    runs = summaries(
        from_bags(folder, name, seed, VEHICLE, PAPER, *settings)
        for name, settings in VARIANTS.values()
        for seed, folder in folders.items()
    )
    show({name: runs[i * len(SEEDS) : (i + 1) * len(SEEDS)] for i, name in enumerate(VARIANTS)})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (default, recorded, drives)}
    for name in sys.argv[1:] or parts:
        parts[name]()
