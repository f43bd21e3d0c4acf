"""The search behind each experiment's `experiment.tuning`, on a seed that is never reported.

python -m studies.tuning NAME [KEY=VALUE ...]
"""

import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from studies.rigs.commands import summaries
from studies.rigs.tables import print_table

SEED = 100
SHARES = ["memory.episodic_share=0.25", "memory.episodic_share=0.5", "memory.episodic_share=0.75"]


def radii(*distances: float) -> list[str]:
    return [f"memory.coverage_distance={distance}" for distance in (0, *distances)]


CANDIDATES = {
    "strategies": {"coverage": radii(1.5, 2.5, 3.5), "surprise": SHARES, "reward": SHARES},
    "gridworld": {"coverage": radii(1.5, 2.1), "surprise": SHARES, "reward": SHARES},
    "mnist": {
        "coverage": radii(7, 10, 11, 12),
        "surprise": ["memory.episodic_share=0.5", "memory.episodic_share=0.9275"],
    },
}
SHORTER = {"strategies": ["curriculum.episodes=2000", "evaluation.episodes=300"]}


def rows(name: str, *given: str) -> Iterator[list[object]]:
    tried = [(method, each) for method, own in CANDIDATES[name].items() for each in own]
    shared = f"experiment.seeds={SEED}", "evaluation.interim_episodes=0", *SHORTER.get(name, ())
    with TemporaryDirectory() as out:
        results = summaries(
            [
                *("experiment", name, *shared, f"experiment.methods={method}", change),
                *("experiment.jobs=1", *given, "--out", f"{out}/{number}"),
            ]
            for number, (method, change) in enumerate(tried)
        )
    for (method, change), result in zip(tried, results, strict=True):
        own = result["methods"][method]
        yield [f"`{method}`", f"`{change}`", own["mean_success"], own["worst_success"]]


if __name__ == "__main__":
    print_table(["Strategy", "Setting", "Mean", "Worst task"], rows(*sys.argv[1:]))
