"""What the gate saves with a learner that forgets, and what it costs with one that does not.

python benchmarks/gating.py
"""

from pathlib import Path
from statistics import fmean

from commands import SEEDS, TRIALS, overall, summaries
from measuring import print_table

RUNS = Path("runs/gating")
FIFO, GATE = ("memory.fifo=1000", "memory.episodic=0"), ("gate.enabled=true",)
VARIANTS = {
    "FIFO of 1,000": ("fifo", FIFO),
    "FIFO of 1,000, gated": ("fifo-gated", FIFO + GATE),
    "`distribution`": ("default", ()),
    "`distribution`, gated": ("default-gated", GATE),
}

if __name__ == "__main__":
    common = TRIALS, "evaluation.interim_episodes=0"
    runs = summaries(
        ["train", *common, *settings, f"seed={seed}", "--out", RUNS / f"{name}-{seed}"]
        for name, settings in VARIANTS.values()
        for seed in SEEDS
    )
    groups = (runs[start : start + len(SEEDS)] for start in range(0, len(runs), len(SEEDS)))
    rows = (
        [
            name,
            *overall(own),
            fmean(run["worst_success"] for run in own),
            ", ".join(f"{100 * run['worst_success']:.1f}" for run in own),
        ]
        for name, own in zip(VARIANTS, groups, strict=True)
    )
    print_table(["Memory", "Mean", "Collisions", "Time-outs", "Worst task", "Worst by seed"], rows)
