"""The default's tables in docs/results.md. What studies/results/nine holds is not made again.

python -m studies.nine_tasks [PART ...] [seed=N] [--finished]

`PARTS` names the parts. With --finished it starts no run, and with seed=N only those of that seed.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from filelock import FileLock

from selective_replay.evaluation.evaluate import with_foresight
from selective_replay.experiments.finished import provenance
from selective_replay.run.scores import score, summarise
from selective_replay.seeds import traffic_seed
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import FAMILIES, PAPER_TASKS
from selective_replay.worlds.tasks import load_tasks
from selective_replay.worlds.world import open_world

from studies.rigs.commands import JOBS, NO_TESTS, SEEDS, Summary, summaries
from studies.rigs.tables import print_table

HERE, RUNS = Path(__file__).absolute().parent, Path("runs/nine")
TRIALS = 1000


def tasks(*names: object) -> str:
    return f"curriculum.tasks=[{','.join(map(str, names))}]"


B = tasks(*FAMILIES[::-1], *PAPER_TASKS[::-1])
SHORT = B, "curriculum.episodes=[500,100,500,500,500,500,500,500,500]"
UNLIMITED = "memory.episodic=1e6"
TRAINING = {
    "A": (),
    "B": (B,),
    "A-unlimited": (UNLIMITED,),
    "B-unlimited": (B, UNLIMITED),
    "B-fifo": (B, "memory.fifo=5000", "memory.episodic=0"),
    "B-distribution": (B, "memory.strategy=distribution", "driver.encoder=objects"),
    "short": SHORT,
    "short-unlimited": (*SHORT, UNLIMITED),
    "A-no-counterfactuals": ("sim.derive=false", "driver.exploration=0.1"),
    "A-path_time": ("driver.encoder=path_time", "curriculum.episodes=500"),
    "A-float32": ("memory.precision=float32", "memory.episodic=1180"),
}


class Row(NamedTuple):
    driver: str
    """A key of `TRAINING`, a baseline, or `foresight`."""
    name: str = ""
    """For the settings of its tests."""
    settings: tuple[str, ...] = ()
    seeds: tuple[int, ...] = SEEDS

    @property
    def title(self) -> str:
        return "-".join(filter(None, (self.driver, self.name)))


OUTSIDE = tasks(*sorted((HERE / "outside").glob("*.yaml"))), "driver.shield=true"
PARTS = {
    "fair": [Row(name, "families", (tasks(*FAMILIES),), (0,)) for name in ("go", "foresight")],
    "orders": [Row("A"), Row("B")],
    "memories": [Row(f"B-{name}") for name in ("fifo", "unlimited", "distribution")]
    + [Row("A-unlimited")],
    "short": [Row("short"), Row("short-unlimited")],
    "risk": [
        *(Row("A", f"risk-{risk}", (f"driver.max_risk={risk}",)) for risk in (0.005, 0.1)),
        Row("go", "shield-0.33", ("driver.shield=true", "driver.shield_gap=0.33"), (0,)),
    ],
    "outside": [Row("A", "outside", OUTSIDE)],
    "ablation": [Row(f"A-{name}") for name in ("no-counterfactuals", "path_time", "float32")],
}


def trained(name: str, seed: int) -> Path:
    out = RUNS / f"{name}-{seed}"
    RUNS.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{out}.lock"):
        summaries([["train", *TRAINING[name], *NO_TESTS, f"seed={seed}", "--out", out]])
    return out


def foresight(seed: int) -> Summary:
    families, settings = load_tasks(FAMILIES), Settings()
    seeds = [traffic_seed(seed, number, test=True) for number in range(TRIALS)]
    with open_world(families, settings.sim, settings.vehicle) as world:
        drive = partial(with_foresight, world)
        return summarise(
            {n: score([drive(t, each) for each in seeds]) for n, t in families.items()}
        )


def scores(row: Row, seed: int) -> Summary | None:
    file = HERE / "results" / "nine" / f"{row.title}-{seed}.json"
    asked = [word for word in sys.argv if word.startswith(("seed=", "--finished"))]
    if not file.exists() and asked in ([], [f"seed={seed}"]):
        made_by = provenance()
        if row.driver == "foresight":
            found = foresight(seed)
        else:
            policy = trained(row.driver, seed) if row.driver in TRAINING else row.driver
            own = f"seed={seed}", f"evaluation.episodes={TRIALS}"
            (found,) = summaries([["evaluate", policy, *row.settings, *own]])
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps({"made_by": made_by, **found}) + "\n")
    return json.loads(file.read_text()) if file.exists() else None


def lines(row: Row, runs: Sequence[Summary]) -> Iterator[list[object]]:
    names = list(runs[0]["tasks"])
    groups = {"the paper's five": [name for name in names if name in PAPER_TASKS]}
    groups |= {name: [name] for name in names if name not in PAPER_TASKS} | {"all": names}
    for group, members in groups.items():
        if own := [run["tasks"][name] for run in runs for name in members]:
            keys = "success", "collision", "timeout", "mean_wait"
            *rates, wait = (fmean(each[key] for each in own) for key in keys)
            yield [
                row.title,
                len(runs),
                group,
                *(f"{100 * each:.2f}" for each in rates),
                f"{wait:.2f} s",
            ]


def show(rows: Sequence[Row]) -> None:
    with ThreadPoolExecutor(JOBS) as pool:
        jobs = [(row, [pool.submit(scores, row, seed) for seed in row.seeds]) for row in rows]
    found = [(row, list(filter(None, (job.result() for job in own)))) for row, own in jobs]
    header = "Run", "Seeds", "Tasks", "Success", "Collisions", "Time-outs", "Waiting"
    table = (line for row, runs in found if runs for line in lines(row, runs))
    print_table(header, table, "Each run's file names its commit and machine.")


if __name__ == "__main__":
    chosen = [word for word in sys.argv[1:] if not word.startswith(("seed=", "--"))] or PARTS
    show([row for name in chosen for row in PARTS[name]])
