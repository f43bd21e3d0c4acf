"""`stratified` outside driving. The runs in studies/results are not made again.

python -m studies.elsewhere [digits] [rooms] [poles] [KEY=VALUE ...]

With --finished, it starts no run, and leaves out the rows that lack one.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from selective_replay.evaluation.report.measures import summary_of
from selective_replay.experiments.experiment import run_experiment
from selective_replay.experiments.finished import Finished
from selective_replay.experiments.protocol import load_protocol
from selective_replay.settings.loading import load_settings

from studies.rigs.tables import print_table

HERE = Path(__file__).absolute().parent
GIVEN = [word for word in sys.argv[1:] if "=" in word]
DEFAULTS = load_settings(None, ["environment.shape=1", "environment.actions=2"]).flat()
LEARNER = [
    f"learner.{name}={DEFAULTS[f'learner.{name}']}"
    for name in ("dropout", "learning_rate", "n_step", "average", "sparsity", "consistency")
]
SHARE = f"memory.episodic_share={DEFAULTS['memory.episodic_share']}"
BUCKETS = f"memory.buckets={DEFAULTS['memory.buckets']}"
CONSISTENCY = "learner.consistency=1"

Row = tuple[str, str, str, list[str]]
"""A title, an experiment, a method, and settings."""


def digits() -> Iterator[Row]:
    """Ours has fewer transitions, here and below, so that it takes no more bytes."""
    ours = [SHARE, "memory.episodic=485", "learner.average=500", "learner.consistency=3"]
    yield "Ours", "mnist", "stratified", ours
    for change in ("memory.buckets=false", "learner.average=0", "learner.consistency=0"):
        yield f"`{change}`", "mnist", "stratified", [*ours, change]


def rooms() -> Iterator[Row]:
    """Seeds 0 to 2 had a part in turning the buckets off, so the rest use others."""
    usual = [*LEARNER, SHARE, "evaluation.interim_episodes=0", "experiment.seeds=[3,4,5]"]
    ours = [*usual, "memory.episodic=650"]
    for seeds in (range(3, 13), range(3), range(3, 6)):
        title, own = f"The default, seeds {seeds[0]} to {seeds[-1]}", f"experiment.seeds={[*seeds]}"
        yield title, "gridworld", "stratified", [*ours, BUCKETS, own]
    yield "`memory.buckets=true`", "gridworld", "stratified", ours
    yield "`learner.consistency=1`", "gridworld", "stratified", [*ours, BUCKETS, CONSISTENCY]
    yield "`distribution`, with 900", "gridworld", "distribution", usual


def poles() -> Iterator[Row]:
    """The settings were chosen with the FIFO, on `pole_long` alone."""
    sb3 = ["experiment.learner=sb3", "evaluation.interim_episodes=0", "learner.discount=0.95"]
    sb3 += "learner.learning_rate=2e-3", "learner.target_every=20", "learner.batch_size=256"
    for pole in ("pole_long", "pole_weak", "pole_short"):
        yield f"`fifo`, on `{pole}` alone", "cartpole", "fifo", [*sb3, f"curriculum.tasks={pole}"]
    sb3.append("experiment.seeds=[0,1,2,3,4]")
    for method in ("fifo", "stratified", "distribution"):
        yield f"`{method}`", "cartpole", method, sb3
    yield "`stratified`, without buckets", "cartpole", "stratified", [*sb3, BUCKETS]


def measured(rows: Iterator[Row]) -> Iterator[list[object]]:
    for title, name, method, settings in rows:
        protocol = load_protocol(name, None, [f"experiment.methods={method}", *settings, *GIVEN])
        runs = Path(protocol.settings.experiment.runs or HERE / "results")
        if "--finished" in sys.argv and not all(Finished(runs, j).record() for j in protocol.jobs):
            continue
        own = summary_of(run_experiment(name, protocol, runs))["methods"][method]
        rates = ("mean_success", "worst_success")
        yield [
            *(title, *(own[rate] for rate in rates)),
            ", ".join(f"{100 * each['mean_success']:.1f}" for each in own["seeds"].values()),
            ", ".join(f"{task} {100 * each['success']:.1f}" for task, each in own["tasks"].items()),
        ]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (digits, rooms, poles)}
    header = "Run", "Mean", "Worst task", "Mean by seed", "By task"
    for name in [word for word in sys.argv[1:] if word not in (*GIVEN, "--finished")] or parts:
        print_table(
            header, measured(parts[name]()), "Each run's file names its commit and machine."
        )
