"""One run of an experiment, from an empty memory to its record."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from selective_replay.errors import InputError
from selective_replay.experiments.digit_life import live_with_digits
from selective_replay.experiments.finished import States
from selective_replay.experiments.protocol import ExperimentSettings, Job
from selective_replay.experiments.recall import recalling
from selective_replay.memory.census import Census, counted_store
from selective_replay.memory.replay import ReplayMemory
from selective_replay.memory.stores import gather
from selective_replay.report.results import Record, record_of
from selective_replay.run.folder import RunFolder
from selective_replay.run.loop import Loop
from selective_replay.settings import Settings
from selective_replay.sim.tasks import task_name
from selective_replay.storage import State

SAMPLED_STATES = 1000


def live(job: Job, moments: Path | None = None) -> tuple[Record, States]:
    """`moments` is the file in which runs share what SUMO has answered."""
    settings, own = job.settings, job.settings.experiment
    stages = [(task_name(task), length) for task, length in settings.curriculum.stages()]
    if own.digits:
        memory, census, tests, stages = live_with_digits(settings, shuffled=job.method == "joint")
    elif own.learner == "sb3":
        from selective_replay.experiments.sb3_life import live_with_sb3

        memory, census, tests = live_with_sb3(settings)
    else:
        memory, census, tests = _live_in_our_loop(settings, moments)
    if memory.offered > memory.fifo.capacity == own.unlimited_rows:
        raise InputError(f"raise experiment.unlimited_rows: {memory.offered:,} rows were offered")
    unit = "transitions" if own.digits else settings.curriculum.unit
    last = census.count(memory, tests[-1]["progress"].get("episodes", 0))
    counts = [] if job.method == "joint" else [*census.counts, last]
    return record_of(unit, stages, tests, counts), _sample(memory, census)


def _live_in_our_loop(
    settings: ExperimentSettings, moments: Path | None
) -> tuple[ReplayMemory, Census, list[State]]:
    """The run's own state is never saved: for unlimited memory, that would take gigabytes."""
    plain = {name: getattr(settings, name) for name in Settings.model_fields}
    plain["run"] = settings.run.model_copy(update={"save_every": 1e9})
    with tempfile.TemporaryDirectory() as folder, ExitStack() as held:
        loop = Loop(Settings(**plain), RunFolder(Path(folder)))
        held.callback(loop.discard)
        if moments and not (settings.environment.actions or settings.driver.shield):
            loop.player = held.enter_context(recalling(settings, moments))
        for _ in loop.trials():
            pass
    return loop.intake.memory, loop.intake.census, loop.coordinator.history.tests


def _sample(memory: ReplayMemory, census: Census) -> States:
    store = counted_store(memory)
    slots = np.random.default_rng(0).permutation(len(store))[:SAMPLED_STATES]
    rows = gather(store._columns, slots, memory._precision)
    return States(rows.observation.astype(np.float16), census.labels_of(rows.id))
