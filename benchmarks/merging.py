"""Three vehicles with one seed and unequal lives are merged, and a learner is trained on each.

python benchmarks/merging.py [KEY=VALUE ...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import PAPER, SEEDS, TRIALS, Summary, overall, per_task, summaries
from measuring import print_table
from scipy.stats import chisquare

from selective_replay.run.folder import RunFolder
from selective_replay.run.lives import open_memory

RUNS = Path("runs/merging", *sys.argv[1:])
EPISODES = {"right": 1500, "left2": 500, "challenge": 1000}
TASKS = [word for task in EPISODES for word in ("--task", task)]


def keys_of(root: Path) -> set[float]:
    """A row keeps its random key through a merge, which tells where it came from."""
    return set(open_memory(RunFolder(root))[0].episodic._strategy.state()["ranks"])


def fleet(seed: int) -> tuple[list[Summary], list[int], list[float]]:
    """Return the scores of each memory and of the merge, and its rows as found and as expected."""
    vehicles = {task: RUNS / f"{task}-{seed}" for task in EPISODES}
    lives = summaries(
        [
            *("train", PAPER, f"seed={seed}", f"vehicle.id={task}", f"curriculum.tasks={task}"),
            *(f"curriculum.episodes={EPISODES[task]}", "run.report=false", "--out", folder),
            *("evaluation.episodes=1", "evaluation.interim_episodes=0", *sys.argv[1:]),
        ]
        for task, folder in vehicles.items()
    )
    sources = [*([folder] for folder in vehicles.values()), list(vehicles.values())]
    with TemporaryDirectory() as name:
        outs = [Path(name) / str(number) for number in range(len(sources))]
        summaries(
            ["memory", "merge", *folders, "--out", out]
            for folders, out in zip(sources, outs, strict=True)
        )
        runs = summaries(["evaluate", out, *TASKS, TRIALS, f"seed={seed}"] for out in outs)
        kept = [len(keys_of(outs[-1]) & keys_of(folder)) for folder in vehicles.values()]
    offered = [run["transitions"] for run in lives]
    return runs, kept, [sum(kept) * rows / sum(offered) for rows in offered]


if __name__ == "__main__":
    scores, kept, expected = zip(*map(fleet, SEEDS), strict=True)
    names = [*(f"`{task}` alone" for task in EPISODES), "All three, merged"]
    rows = (
        [
            *(name, *per_task(runs, "success").values(), *overall(runs)),
            ", ".join(f"{100 * run['mean_success']:.1f}" for run in runs),
        ]
        for name, *runs in zip(names, *scores, strict=True)
    )
    print_table(["Memory", *EPISODES, "Mean", "Collisions", "Time-outs", "Mean by seed"], rows)
    rows = (
        [
            seed,
            *(f"{found} ({due:.0f})" for found, due in zip(*counts, strict=True)),
            f"{chisquare(*counts).pvalue:.2f}",
        ]
        for seed, *counts in zip(SEEDS, kept, expected, strict=True)
    )
    print_table(["Seed", *(f"From `{task}` (expected)" for task in EPISODES), "Chi-square p"], rows)
