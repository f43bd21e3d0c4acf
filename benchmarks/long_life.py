"""One life over the tasks that junctions.py wrote, tested also on some that it never saw.

python benchmarks/long_life.py FOLDER
"""

import sys
from pathlib import Path

from commands import PAPER, overall, summaries
from measuring import print_table

RUNS = Path("runs/long_life")
MEMORIES = {
    "FIFO of 2,000": (2000, 0),
    "`distribution`, in 2,000 slots": (200, 1800),
    "Unlimited": (1_000_000, 0),
}
TESTS = "evaluation.episodes=300"


def curriculum(files: list[Path]) -> str:
    return f"curriculum.tasks={[str(file) for file in files]}"


if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).absolute().glob("*.yaml"))
    unseen = [file for number, file in enumerate(files) if number % 5 in (1, 3)]
    trained = [file for file in files if file not in unseen]
    outs = [RUNS / f"{fifo}-{episodic}" for fifo, episodic in MEMORIES.values()]
    known = summaries(
        [
            *("train", PAPER, curriculum(trained), "curriculum.episodes=2000", TESTS, "--out", out),
            *(
                f"memory.fifo={fifo}",
                f"memory.episodic={episodic}",
                "evaluation.interim_episodes=0",
            ),
        ]
        for (fifo, episodic), out in zip(MEMORIES.values(), outs, strict=True)
    )
    known += summaries([["evaluate", "ttc", curriculum(trained), TESTS]])
    new = summaries(["evaluate", policy, curriculum(unseen), TESTS] for policy in (*outs, "ttc"))
    for title, runs in (("trained on", known), ("never trained on", new)):
        header = f"{len(runs[0]['tasks'])} junctions, {title}", "Mean", "Collisions", "Time-outs"
        rows = (
            [name, *overall([run]), run["worst_success"]]
            for name, run in zip([*MEMORIES, "`ttc`"], runs, strict=True)
        )
        print_table([*header, "Worst junction"], rows)
