"""Real traffic: learn from the first two thirds of a track file, and test on the rest.

python -m studies.recorded TRACKS.csv [TESTS A PATH]
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from selective_replay.datasets.tracks.files import read_recording
from selective_replay.worlds.recorded.from_tracks import Drivers, StopAndGo, write_task
from selective_replay.worlds.recorded.traffic import heading_of

from studies.rigs.commands import NO_TESTS, overall, per_task, summaries
from studies.rigs.tables import print_table

RUNS = Path("runs/recorded")


def typical(stops: list[StopAndGo]) -> dict[str, StopAndGo]:
    """For each arm and manoeuvre, the driver who stopped most centrally among all such."""
    groups: dict[str, list[StopAndGo]] = {}
    for stop in stops:
        quarter = round(np.angle(heading_of(stop.line) / heading_of(stops[0].line)) / (np.pi / 2))
        groups.setdefault(f"arm{quarter % 4}_{stop.describe()['manoeuvre']}", []).append(stop)
    return {
        name: min(group, key=lambda one: sum(abs(one.line[0] - each.line[0]) for each in group))
        for name, group in sorted(groups.items())
    }


def tasks(source: Path, stops: dict[str, StopAndGo]) -> Iterator[Path]:
    for name, stop in stops.items():
        (file := RUNS / "tasks" / f"{name}.yaml").unlink(missing_ok=True)
        write_task(source, stop, file)
        yield file


def main(source: Path, tests: str = "50") -> None:
    stops = typical(Drivers(read_recording([source])).all())
    own = f"curriculum.tasks=[{','.join(map(str, tasks(source, stops)))}]", "run.jobs=1"
    learning = "init_from=base", "curriculum.episodes=8", "evaluation.inherited_tasks=", *NO_TESTS
    summaries([["train", *own, *learning, "--out", RUNS / "run"]])
    drivers = {
        "`go`": ["go"],
        "`ttc`": ["ttc"],
        "The shield alone": ["go", "driver.shield=true"],
        "`base`": ["base"],
        "`base`, after learning from the recording": [RUNS / "run"],
    }
    rows = []
    for name, words in drivers.items():
        runs = summaries([["evaluate", *words, *own, f"evaluation.episodes={tests}"]])
        rows.append([name, *overall(runs), min(per_task(runs, "success").values())])
    print(f"{len(stops)} paths: {', '.join(stops)}\n")
    print_table(["Driver", "Success", "Collisions", "Time-outs", "Worst path"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
