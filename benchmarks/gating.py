"""The runs of `retention.py memories`, with the gate on.

python benchmarks/gating.py
"""

from statistics import fmean

from commands import SEEDS, overall, summaries
from measuring import print_table
from retention import long_run

MEMORIES = {"FIFO of 1,000": "fifo", "`distribution`": "paper"}

if __name__ == "__main__":
    runs = summaries(long_run(name, True, seed) for name in MEMORIES.values() for seed in SEEDS)
    groups = (runs[start : start + len(SEEDS)] for start in range(0, len(runs), len(SEEDS)))
    rows = (
        [
            name,
            *overall(own),
            fmean(run["worst_success"] for run in own),
            ", ".join(f"{100 * run['worst_success']:.1f}" for run in own),
        ]
        for name, own in zip(MEMORIES, groups, strict=True)
    )
    print_table(["Gated", "Mean", "Collisions", "Time-outs", "Worst task", "Worst by seed"], rows)
