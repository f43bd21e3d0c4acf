"""The tables of `stratified` with dense networks. Runs in studies/results are not made again.

python -m studies.lifelong [elsewhere] [ablation] [KEY=VALUE ...]

With --finished, it starts no run, and leaves out the rows that lack one.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from selective_replay.evaluation.report.measures import summary_of
from selective_replay.experiments.experiment import run_experiment
from selective_replay.experiments.finished import Finished
from selective_replay.experiments.protocol import FOLDER, PLAIN, load_protocol, pinned
from selective_replay.memory.strategies import VARIABLE

from studies.rigs.tables import print_table

HERE = Path(__file__).absolute().parent
GIVEN = [word for word in sys.argv[1:] if "=" in word]
CHANGES = {
    name: value
    for name, value in pinned(FOLDER / "lifelong.yaml").items()
    if name.startswith(("memory.", "learner."))
}
PAPER = [f"{name}={pinned(PLAIN)[name]}" for name in CHANGES]
OURS = [f"{name}={value}" for name, value in CHANGES.items() if name != "learner.learning_rate"]
ON_DIGITS = [each for each in OURS if each.startswith(("learner.average", "memory.episodic_share"))]
ON_DIGITS += ["learner.consistency=3", "memory.episodic=485"]

Row = tuple[str, str, str, list[str]]
"""A title, an experiment, a method, and settings."""


def curriculum(tasks: str, episodes: str) -> list[str]:
    return [f"curriculum.tasks=[{tasks}]", f"curriculum.episodes=[{episodes}]"]


def elsewhere() -> Iterator[Row]:
    """As in driving, ours has fewer rows, so that it takes no more bytes."""
    yield "MNIST: ours", "mnist", "stratified", ON_DIGITS
    yield "MNIST: `distribution`", "mnist", "distribution", []
    yield "Grid world: ours", "gridworld", "stratified", [*OURS, "memory.episodic=650"]
    yield "Grid world: `distribution`", "gridworld", "distribution", []


def ablation() -> Iterator[Row]:
    yield "All of it", "lifelong", "stratified", []
    for part in ("strata", "cells"):
        yield f"No {part}", "lifelong", f"no_{part}", ["memory.episodic=859"]
    for change in PAPER:
        yield f"`{change}`", "lifelong", "stratified", [change]
    # These parts are meant for other task sequences than that one.
    short_first = curriculum("challenge,right", "2000,25000")
    yield "challenge,right: no cells", "lifelong", "no_cells", [*short_first, "memory.episodic=859"]
    yield "MNIST: no cells", "mnist", "no_cells", ON_DIGITS
    for change in ("learner.average=0", "learner.consistency=0"):
        yield f"MNIST: `{change}`", "mnist", "stratified", [*ON_DIGITS, change]


def measured(rows: Iterator[Row]) -> Iterator[list[object]]:
    for title, name, method, settings in rows:
        protocol = load_protocol(name, None, [f"experiment.methods={method}", *settings, *GIVEN])
        runs = Path(protocol.settings.experiment.runs or HERE / "results")
        if "--finished" in sys.argv and not all(Finished(runs, j).record() for j in protocol.jobs):
            continue
        own = summary_of(run_experiment(name, protocol, runs))["methods"][method]
        rates = ("mean_success", "worst_success", "mean_collision", "mean_timeout")
        yield [
            *(title, *("" if own.get(rate) is None else own[rate] for rate in rates)),
            ", ".join(f"{100 * each['mean_success']:.1f}" for each in own["seeds"].values()),
            ", ".join(f"{task} {100 * each['success']:.1f}" for task, each in own["tasks"].items()),
        ]


if __name__ == "__main__":
    os.environ[VARIABLE] = os.pathsep.join(map(str, (HERE / "ablations").glob("*.py")))
    parts = {part.__name__: part for part in (elsewhere, ablation)}
    header = "Run", "Mean", "Worst task", "Collisions", "Time-outs", "Mean by seed", "By task"
    for name in [word for word in sys.argv[1:] if word not in (*GIVEN, "--finished")] or parts:
        print_table(
            header, measured(parts[name]()), "Each run's file names its commit and machine."
        )
