"""Learning from recorded drives that hold no crash. A stopped run goes on.

python -m studies.bag_learning
"""

from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

from studies.drive_bags import VEHICLE, write_tasks
from studies.rigs.commands import JOBS, SEEDS, Summary, overall, per_task, summaries
from studies.rigs.tables import print_table

RUNS = Path("runs/bags")
DRIVES, TESTS = 150, 100
"""For each task."""


def from_bags(bags: Path, name: str, seed: int, *settings: str) -> list[object]:
    out = RUNS / f"{name}-{seed}"
    return [
        "train",
        "--bag",
        bags,
        "bag.evaluate=true",
        f"evaluation.episodes={TESTS}",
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


def careful_drives(seeds: tuple[int, ...] = SEEDS) -> dict[int, Path]:
    folders = {seed: RUNS / f"drives-{seed}" for seed in seeds}
    with ProcessPoolExecutor(JOBS) as pool:
        list(pool.map(write_tasks, folders.values(), repeat(DRIVES), seeds, timeout=3600))
    return folders


def default() -> None:
    folders = careful_drives(SEEDS[:1]).items()
    runs = summaries(from_bags(folder, "stratified", seed, VEHICLE) for seed, folder in folders)
    show({"The default method": runs})


if __name__ == "__main__":
    default()
