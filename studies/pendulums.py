"""examples/sac.py with each memory. What studies/results/pendulums holds is not made again.

python -m studies.pendulums
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from selective_replay.experiments.finished import provenance

from studies.rigs.commands import JOBS, SEEDS
from studies.rigs.tables import print_table

HERE = Path(__file__).absolute().parent
MEMORIES = "fifo", "unlimited", "distribution", "stratified"


def returns(memory: str, seed: int) -> dict[str, float]:
    file = HERE / "results" / "pendulums" / f"{memory}-{seed}.json"
    if not file.exists():
        made_by, example = provenance(), HERE.parent / "examples" / "sac.py"
        command = [sys.executable, example, f"--memory={memory}", f"--seed={seed}"]
        found = json.loads(subprocess.check_output(command, timeout=3600))
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps({"made_by": made_by, "returns": found}) + "\n")
    return json.loads(file.read_text())["returns"]


if __name__ == "__main__":
    with ThreadPoolExecutor(JOBS) as pool:
        jobs = [{name: pool.submit(returns, name, seed) for name in MEMORIES} for seed in SEEDS]
    runs = {name: [own[name].result() for own in jobs] for name in MEMORIES}
    means = {name: [fmean(run.values()) for run in own] for name, own in runs.items()}
    low, high, tasks = fmean(means["fifo"]), fmean(means["unlimited"]), list(runs["fifo"][0])
    rows = (
        [
            name,
            *(f"{fmean(run[task] for run in own):.0f}" for task in tasks),
            f"{fmean(means[name]):.0f}",
            ", ".join(f"{each:.0f}" for each in means[name]),
            f"{(fmean(means[name]) - low) / (high - low):.0%}",
        ]
        for name, own in runs.items()
    )
    header = "Memory", *tasks, "Mean return", "By seed", "Of the gap"
    print_table(header, rows, "Each run's file names its commit and machine.")
