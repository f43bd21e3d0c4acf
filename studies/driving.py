"""The driving tables of docs/results.md. What studies/results/driving holds is not made again.

python -m studies.driving [PART ...] [--finished]

`PARTS` names the parts. With --finished it only prints. `TESTS=N` in the environment sets the test
episodes for each task of every row. The part `own` tests `base` on the folder of tasks in `TASKS`.
"""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from filelock import FileLock

from selective_replay import SHARE
from selective_replay.experiments.finished import provenance
from selective_replay.run.scores import wilson_interval
from selective_replay.settings.sections import FAMILIES, PAPER_TASKS

from studies.rigs.commands import NO_TESTS, SEEDS, Summary, summaries
from studies.rigs.tables import print_table

HERE, RUNS = Path(__file__).absolute().parent, Path("runs/driving")
CLEAR_VIEW = (*PAPER_TASKS, *(name for name in FAMILIES if name != "occluded"))
RUNS.mkdir(parents=True, exist_ok=True)


def tasks(*names: object) -> str:
    return f"curriculum.tasks=[{','.join(map(str, names))}]"


def with_stop_signs() -> Iterator[Path]:
    """The same tasks, for a vehicle that always stops first."""
    for name in CLEAR_VIEW:
        (file := RUNS / "stop_signs" / f"{name}.yaml").parent.mkdir(parents=True, exist_ok=True)
        file.write_text((SHARE / "sim" / file.name).read_text() + "stop_sign: true\n")
        yield file


TRAINING = {
    "default": (),
    "reversed": (tasks(*FAMILIES[::-1], *PAPER_TASKS[::-1]),),
    "fifo": ("memory.budget=2100000", "memory.unfinished_rows=0", "memory.episodic=0"),
}


class Row(NamedTuple):
    name: str
    driver: str
    """A key of `TRAINING`, `base`, or a baseline."""
    settings: tuple[str, ...] = ()
    tests: int = 100
    seeds: tuple[int, ...] = (0,)


NINE, SHIELD, APPROACH = tasks(*CLEAR_VIEW), "driver.shield=true", "sim.approach=30"
SHUTTLE = "vehicle.acceleration=1", "vehicle.go_speed=2.8", "sim.timeout=60", SHIELD

OCCLUDED = tasks("occluded"), SHIELD, "sim.timeout=30"
OWN = Path(os.environ.get("TASKS", HERE / "outside"))
PARTS = {
    "main": [Row("default", "default", seeds=SEEDS)],
    "forgetting": [Row("reversed", "reversed", tests=50), Row("fifo", "fifo", tests=50)],
    "rules": [
        Row("shield", "go", (NINE, SHIELD)),
        Row("shield-approach", "go", (NINE, SHIELD, APPROACH)),
        Row("ttc", "ttc", (NINE,)),
    ],
    "approach": [
        Row("approach", "base", (NINE, APPROACH), 25),
        Row("stop-first", "base", (tasks(*with_stop_signs()), APPROACH), 25),
    ],
    "onboard": [Row("onboard", "base", (SHIELD, "sim.timeout=60"), seeds=tuple(range(10)))],
    "risk": [Row(f"risk-{n}", "base", (NINE, f"driver.max_risk={n}"), 50) for n in (0.005, 0.1)],
    "shuttle": [Row(f"shuttle-{name}", name, SHUTTLE, 20) for name in ("base", "go")],
    "occluded": [Row(f"occluded-{name}", name, OCCLUDED, 200) for name in ("base", "go")],
    "own": [Row(OWN.name, "base", (tasks(*sorted(OWN.glob("*.yaml"))), SHIELD), 10)],
}


def trained(name: str, seed: int) -> Path:
    out = RUNS / f"{name}-{seed}"
    summaries([["train", *TRAINING[name], *NO_TESTS, "run.jobs=1", f"seed={seed}", "--out", out]])
    return out


def scores(row: Row, seed: int) -> Summary | None:
    file = HERE / "results" / "driving" / f"{row.name}-{seed}.json"
    with FileLock(RUNS / f"{file.stem}.lock"):
        if not file.exists() and "--finished" not in sys.argv:
            made_by = provenance()
            policy = trained(row.driver, seed) if row.driver in TRAINING else row.driver
            own = f"seed={seed}", f"evaluation.episodes={os.environ.get('TESTS', row.tests)}"
            (found,) = summaries([["evaluate", policy, *row.settings, *own, "run.jobs=1"]])
            file.parent.mkdir(exist_ok=True)
            file.write_text(json.dumps({"made_by": made_by, **found}) + "\n")
    return json.loads(file.read_text()) if file.exists() else None


def with_interval(rate: float, episodes: int) -> str:
    low, high = wilson_interval(rate, episodes)
    return f"{100 * rate:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def lines(row: Row, runs: Sequence[Summary]) -> Iterator[list[object]]:
    names = list(runs[0]["tasks"])
    groups = {"the paper's five": PAPER_TASKS, **{name: (name,) for name in FAMILIES}}
    groups |= {"the nine with a clear view": CLEAR_VIEW, "all": tuple(names)}
    for group, members in groups.items():
        if own := [run["tasks"][name] for run in runs for name in members if name in names]:
            episodes = sum(each["episodes"] for each in own)
            success, collision, *rest = (
                fmean(each[key] for each in own)
                for key in ("success", "collision", "timeout", "stood_inside")
            )
            through = [(e["mean_time"], e["success"]) for e in own if e["success"]]
            seconds = sum(t * share for t, share in through) / max(1e-9, sum(s for _, s in through))
            rates = (with_interval(each, episodes) for each in (success, collision))
            yield [row.name, group, episodes, *rates, *rest, f"{seconds:.1f} s"]


def table(rows: Sequence[Row]) -> Iterator[list[object]]:
    for row in rows:
        if runs := list(filter(None, (scores(row, seed) for seed in row.seeds))):
            yield from lines(row, runs)


if __name__ == "__main__":
    chosen = [word for word in sys.argv[1:] if not word.startswith("--")] or PARTS
    header = (
        "Run",
        "Tasks",
        "Episodes",
        "Success",
        "Collisions",
        "Time-outs",
        "Stood inside",
        "Time",
    )
    found = table([row for name in chosen for row in PARTS[name]])
    print_table(header, found, "Each run's file names its commit and machine.")
