"""Three vehicles with one seed and unequal lives are merged, and a learner is trained on each.

python benchmarks/merging.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from commands import overall, per_task, summaries
from measuring import print_table
from scipy.stats import chisquare

from selective_replay.run.folder import RunFolder
from selective_replay.run.lives import open_memory

RUNS = Path("runs/merging")
EPISODES = {"right": 1500, "left2": 500, "challenge": 1000}
TASKS = [word for task in EPISODES for word in ("--task", task)]


def keys_of(root: Path) -> set[float]:
    """A row keeps its random key through a merge, which tells where it came from."""
    return set(open_memory(RunFolder(root))[0].episodic._strategy.state()["ranks"])


if __name__ == "__main__":
    vehicles = {task: RUNS / task for task in EPISODES}
    lives = summaries(
        [
            "train",
            f"curriculum.tasks={task}",
            f"curriculum.episodes={EPISODES[task]}",
            f"vehicle.id={task}",
            "evaluation.episodes=1",
            *("evaluation.interim_episodes=0", "--out", folder),
        ]
        for task, folder in vehicles.items()
    )
    sources = {f"`{task}` alone": [folder] for task, folder in vehicles.items()}
    sources["All three, merged"] = list(vehicles.values())
    with TemporaryDirectory() as name:
        outs = [Path(name) / str(number) for number in range(len(sources))]
        summaries(
            ["memory", "merge", *folders, "--out", out]
            for folders, out in zip(sources.values(), outs, strict=True)
        )
        runs = summaries(
            ["evaluate", out / "policy.onnx", *TASKS, "--episodes=500"] for out in outs
        )
        kept = [len(keys_of(outs[-1]) & keys_of(folder)) for folder in vehicles.values()]
    rows = (
        [source, *per_task([run], "success").values(), *overall([run])]
        for source, run in zip(sources, runs, strict=True)
    )
    print_table(["Memory", *EPISODES, "Mean", "Collisions", "Time-outs"], rows)
    offered = [run["transitions"] for run in lives]
    expected = [sum(kept) * rows / sum(offered) for rows in offered]
    counts = zip(EPISODES, offered, kept, (f"{each:.0f}" for each in expected), strict=True)
    print_table(["Vehicle", "Offered", "In the merge", "Expected"], counts)
    print(f"Chi-square: p = {chisquare(kept, expected).pvalue:.2f}")
