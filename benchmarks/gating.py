"""What the gate saves with a learner that forgets, and what it costs with one that does not.

python benchmarks/gating.py
"""

from statistics import fmean

from commands import SEEDS, overall, summaries
from measuring import print_table
from retention import long_run

VARIANTS = {
    "FIFO of 1,000": ("fifo", False),
    "FIFO of 1,000, gated": ("fifo", True),
    "`distribution`": ("sim", False),
    "`distribution`, gated": ("sim", True),
}

if __name__ == "__main__":
    runs = summaries(long_run(*variant, seed) for variant in VARIANTS.values() for seed in SEEDS)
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
