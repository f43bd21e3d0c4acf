"""Real traffic: learn from the first two thirds of a track file, and test on the rest.

python -m studies.recorded TRACKS.csv [SEED ...]
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from selective_replay.datasets.tracks.files import read_recording
from selective_replay.worlds.recorded.from_tracks import Drivers, StopAndGo, write_task
from selective_replay.worlds.recorded.traffic import heading_of

from studies.nine_tasks import RUNS as SIMULATED
from studies.nine_tasks import trained
from studies.rigs.commands import NO_TESTS, SEEDS, TRIALS, overall, per_task, summaries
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


def tasks(source: Path, stops: dict[str, StopAndGo], *span: float) -> Iterator[Path]:
    for name, stop in stops.items():
        (file := RUNS / f"from_{span[0]:.0f}" / f"{name}.yaml").unlink(missing_ok=True)
        write_task(source, stop, file)
        file.write_text(f"{file.read_text()}span: {list(span)}\n")
        yield file


def main(source: Path, seeds: Sequence[int]) -> None:
    recording = read_recording([source])
    stops, split = typical(Drivers(recording).all()), (recording.begin + 2 * recording.end) / 3
    early = ",".join(map(str, tasks(source, stops, recording.begin, split)))
    late = ",".join(map(str, tasks(source, stops, split, recording.end)))
    policies: dict[str, list[object]] = {
        "`go`": ["go"],
        "`ttc`": ["ttc"],
        "The shield alone": ["go", "driver.shield=true"],
        "The default, from the nine simulated tasks": [SIMULATED / "A-{}"],
        "The default, from the recording": [RUNS / "recorded-{}"],
    }
    for seed in seeds:
        trained("A", seed)
    own = f"curriculum.tasks=[{early}]", *NO_TESTS
    summaries(["train", *own, f"seed={seed}", "--out", RUNS / f"recorded-{seed}"] for seed in seeds)
    rows = []
    for name, words in policies.items():
        runs = summaries(
            [
                "evaluate",
                *(str(word).format(seed) for word in words),
                *(f"curriculum.tasks=[{late}]", f"seed={seed}", TRIALS),
            ]
            for seed in seeds
        )
        rows.append([name, *overall(runs), min(per_task(runs, "success").values())])
    print(f"{len(stops)} paths: {', '.join(stops)}\n")
    print_table(["Driver", "Success", "Collisions", "Time-outs", "Worst path"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(int, sys.argv[2:])) or SEEDS)
