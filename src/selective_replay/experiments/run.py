"""One run of an experiment, from an empty memory to its record."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from selective_replay.errors import InputError
from selective_replay.evaluation.report.results import Record, record_of
from selective_replay.experiments.digits_run import run_with_digits
from selective_replay.experiments.finished import States
from selective_replay.experiments.protocol import ExperimentSettings, Job
from selective_replay.memory.composition import Composition, counted_store
from selective_replay.memory.replay import ReplayMemory
from selective_replay.persistence.scratch import ScratchFolder
from selective_replay.persistence.storage import State
from selective_replay.run.folder import RunFolder
from selective_replay.settings.model import Settings
from selective_replay.training.runs import SimulatedRun
from selective_replay.worlds.tasks import task_name

SAMPLED_STATES = 1000


def run_job(job: Job) -> tuple[Record, States]:
    settings, own = job.settings, job.settings.experiment
    stages = [(task_name(task), length) for task, length in settings.curriculum.stages()]
    if own.digits:
        memory, composition, tests, stages = run_with_digits(
            settings, shuffled=job.method == "joint"
        )
    elif own.learner == "sb3":
        from selective_replay.experiments.sb3_run import run_with_sb3

        memory, composition, tests = run_with_sb3(settings)
    else:
        memory, composition, tests = _run_our_loop(settings)
    if memory.offered > memory.fifo.capacity == own.unlimited_rows:
        raise InputError(
            f"raise experiment.unlimited_rows: {memory.offered:,} transitions were offered"
        )
    unit = "transitions" if own.digits else settings.curriculum.unit
    last = composition.count(memory, tests[-1]["progress"].get("episodes", 0))
    counts = [] if job.method == "joint" else [*composition.counts, last]
    return record_of(unit, stages, tests, counts), _sample(memory, composition)


def _run_our_loop(settings: ExperimentSettings) -> tuple[ReplayMemory, Composition, list[State]]:
    """The run's own state is never saved: for unlimited memory, that would take gigabytes."""
    plain = {name: getattr(settings, name) for name in Settings.model_fields}
    plain["run"] = settings.run.model_copy(update={"save_every": 1e9, "jobs": 1})
    with ScratchFolder() as folder, ExitStack() as held:
        loop = SimulatedRun(Settings(**plain), RunFolder(Path(folder)))
        held.callback(loop.discard)
        for _ in loop.trials():
            pass
    return loop.replay.memory, loop.replay.composition, loop.coordinator.history.tests


def _sample(memory: ReplayMemory, composition: Composition) -> States:
    store = counted_store(memory)
    slots = np.random.default_rng(0).permutation(len(store))[:SAMPLED_STATES]
    rows = store.take(slots)
    return States(rows.observation.astype(np.float16), composition.labels_of(rows.id))
