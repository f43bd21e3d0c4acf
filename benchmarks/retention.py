"""The figures of docs/results.md. Runs that were stopped go on, and finished ones are read.

python benchmarks/retention.py [tasks] [memories] [agreement]
"""

import sys
from pathlib import Path
from statistics import fmean

from commands import PAPER, SEEDS, TRIALS, overall, per_task, summaries
from measuring import print_table

from selective_replay.share import SHARE

RUNS = Path("runs/retention")
MEMORIES = {"FIFO of 1,000": "fifo", "`distribution`": "paper", "unlimited": "unlimited"}


def tasks() -> None:
    policies = ("go", "wait", "random", "ttc")
    runs = summaries(["evaluate", policy, TRIALS] for policy in policies)
    rows = (
        [f"`{policy}`", *per_task([run], "success").values(), *overall([run])]
        for policy, run in zip(policies, runs, strict=True)
    )
    print_table(["Policy", *runs[0]["tasks"], "Mean", "Collisions", "Time-outs"], rows)


def long_run(config: str, gated: bool, seed: int) -> list[object]:
    settings = "curriculum.episodes=4000", TRIALS, "evaluation.interim_episodes=0"
    out = RUNS / f"{config}{'-gated' * gated}-{seed}"
    given = "--config", SHARE / "config" / f"{config}.yaml", f"gate.enabled={gated}", f"seed={seed}"
    return ["train", *given, *settings, "--out", out]


def memories() -> None:
    runs = summaries(long_run(name, False, seed) for name in MEMORIES.values() for seed in SEEDS)
    by_memory = {
        name: runs[i * len(SEEDS) : (i + 1) * len(SEEDS)] for i, name in enumerate(MEMORIES)
    }
    rows = (
        [name, *per_task(own, "success").values(), *overall(own)] for name, own in by_memory.items()
    )
    print_table(["Memory", *runs[0]["tasks"], "Mean", "Collisions", "Time-outs"], rows)
    rows = (
        [
            name,
            *(f"{100 * run['mean_success']:.1f} / {100 * run['worst_success']:.1f}" for run in own),
            fmean(run["worst_success"] for run in own),
        ]
        for name, own in by_memory.items()
    )
    print_table(["Mean / worst task", *(f"Seed {seed}" for seed in SEEDS), "Worst, averaged"], rows)


def agreement() -> None:
    plans = [(command, seed) for seed in SEEDS for command in ("up", "train")]
    folders = [RUNS / f"{command}-{seed}" for command, seed in plans]
    runs = summaries(
        [command, PAPER, f"seed={seed}", "--out", folder]
        for (command, seed), folder in zip(plans, folders, strict=True)
    )
    counts = ("transitions", "updates", "lost_messages")
    policies = [(folder / "policy.onnx").read_bytes() for folder in folders]
    rows = (
        [
            seed,
            f"`{command}`",
            run["mean_success"],
            *(run[name] for name in counts),
            "yes" if policies[i] == policies[i ^ 1] else "no",
        ]
        for i, ((command, seed), run) in enumerate(zip(plans, runs, strict=True))
    )
    print_table(["Seed", "Command", "Mean", "Transitions", "Updates", "Lost", "Same policy"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tasks, memories, agreement)}
    for name in sys.argv[1:] or parts:
        parts[name]()
