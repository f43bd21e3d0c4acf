"""The tables of `stratified` with dense networks. Runs in studies/results are not made again.

python -m studies.lifelong [streams] [unbalanced] [elsewhere] [sizes] [ablation] [KEY=VALUE ...]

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
from selective_replay.settings.loading import load_settings
from selective_replay.training.sizing import build_memory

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
ON_DIGITS = [each for each in OURS if each.startswith(("learner.average", "learner.consistency"))]
ON_DIGITS += ["memory.episodic=485"]
STREAMS = {
    "A": ("forward,challenge,left2,left,right", "4000"),
    "B": ("challenge,left2,right,forward,left", "4000"),
    "C": ("left2,right,challenge,forward,left", "1500,9000,3000,4500,2000"),
    "D": ("left,challenge,forward,left2,right", "3000,1500,9000,2500,4000"),
}
SIZES = (100, 1000, 10_000)

Row = tuple[str, str, str, list[str]]
"""A title, an experiment, a method, and settings."""


def curriculum(tasks: str, episodes: str) -> list[str]:
    return [f"curriculum.tasks=[{tasks}]", f"curriculum.episodes=[{episodes}]"]


def streams() -> Iterator[Row]:
    for name, stream in STREAMS.items():
        own = curriculum(*stream)
        yield f"{name}: ours", "lifelong", "stratified", own
        yield f"{name}: ours, no limit", "lifelong", "stratified", [*own, "memory.episodic=1e6"]
        yield f"{name}: unlimited FIFO", "lifelong", "unlimited", own


def unbalanced() -> Iterator[Row]:
    for tasks in ("right,challenge", "challenge,right"):
        own = curriculum(tasks, "2000,25000")
        yield f"{tasks}: ours", "lifelong", "stratified", own
        for method in ("distribution", "coverage"):
            yield f"{tasks}: `{method}`", "unbalanced", method, own


def elsewhere() -> Iterator[Row]:
    """As in driving, ours has fewer rows, so that it takes no more bytes."""
    yield "MNIST: ours", "mnist", "stratified", ON_DIGITS
    yield "MNIST: `distribution`", "mnist", "distribution", []
    yield "Grid world: ours", "gridworld", "stratified", [*OURS, "memory.episodic=650"]
    yield "Grid world: `distribution`", "gridworld", "distribution", []


def sizes() -> Iterator[Row]:
    for slots in SIZES:
        fifo = f"memory.fifo={slots // 10}"
        plain = [*PAPER, fifo, f"memory.episodic={slots - slots // 10}"]
        yield f"{slots:,}: FIFO", "lifelong", "fifo", plain
        yield f"{slots:,}: `distribution`", "lifelong", "distribution", plain
        own = f"memory.episodic={rows_in_the_bytes_of(slots)}"
        yield f"{slots:,}: ours", "lifelong", "stratified", [fifo, own]


def rows_in_the_bytes_of(slots: int) -> int:
    def nbytes(fifo: int, episodic: int) -> int:
        given = f"memory.fifo={fifo}", f"memory.episodic={episodic}"
        return build_memory(load_settings(None, given)).nbytes

    one, two = nbytes(slots // 10, 1), nbytes(slots // 10, 2)
    return 1 + (nbytes(slots, 0) - one) // (two - one)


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
    parts = {part.__name__: part for part in (streams, unbalanced, elsewhere, sizes, ablation)}
    header = "Run", "Mean", "Worst task", "Collisions", "Time-outs", "Mean by seed", "By task"
    for name in [word for word in sys.argv[1:] if word not in (*GIVEN, "--finished")] or parts:
        print_table(
            header, measured(parts[name]()), "Each run's file names its commit and machine."
        )
