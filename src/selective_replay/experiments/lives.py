"""One run of an experiment, from an empty memory to its record."""

import math
import tempfile
from pathlib import Path

import numpy as np

from selective_replay.errors import InputError
from selective_replay.experiments.digits import load_digits
from selective_replay.experiments.finished import States
from selective_replay.experiments.protocol import ExperimentSettings, Job
from selective_replay.learning.classifier import Classifier
from selective_replay.memory.census import Census, counted_store
from selective_replay.memory.replay import ReplayMemory
from selective_replay.memory.stores import gather
from selective_replay.report.results import Record, record_of
from selective_replay.run.folder import RunFolder
from selective_replay.run.loop import Loop
from selective_replay.run.sizing import build_memory
from selective_replay.settings import Settings
from selective_replay.sim.tasks import task_name
from selective_replay.storage import State

SAMPLED_STATES = 1000
NEW_DIGITS = 10
DIGIT_TASKS = {f"{first} and {first + 1}": (first, first + 1) for first in range(0, 10, 2)}


def live(job: Job) -> tuple[Record, States]:
    if job.settings.experiment.digits:
        return _classify(job.settings, shuffled=job.method == "joint")
    return _drive(job.settings)


def _drive(settings: ExperimentSettings) -> tuple[Record, States]:
    """The run's own state is never saved: for unlimited memory, that would take gigabytes."""
    plain = {name: getattr(settings, name) for name in Settings.model_fields}
    plain["run"] = settings.run.model_copy(update={"save_every": 1e9})
    with tempfile.TemporaryDirectory() as folder:
        loop = Loop(Settings(**plain), RunFolder(Path(folder)))
        try:
            for _ in loop.trials():
                _check_room(loop.intake.memory, settings)
        finally:
            loop.discard()
    intake, curriculum = loop.intake, settings.curriculum
    counts = [*intake.census.counts, intake.census.count(intake.memory, intake.episodes)]
    stages = [(task_name(task), length) for task, length in curriculum.stages()]
    record = record_of(curriculum.unit, stages, loop.coordinator.history.tests, counts)
    return record, _sample(intake.memory, intake.census)


def _classify(settings: ExperimentSettings, shuffled: bool) -> tuple[Record, States]:
    """Each digit comes once, as a row whose action is its label. One head tells all ten apart."""
    (images, labels), (test_images, test_labels) = load_digits(settings.experiment)
    space = {"shape": images.shape[1:], "actions": 10, "low": 0, "high": 1}
    environment = settings.environment.model_copy(update=space)
    memory = build_memory(settings.model_copy(update={"environment": environment}))
    classifier = Classifier(images.shape[1], 10, settings.learner, settings.seed)
    order = np.random.default_rng(settings.seed).permutation(len(labels))
    stages = {name: order[np.isin(labels[order], pair)] for name, pair in DIGIT_TASKS.items()}
    stages = {"all": order} if shuffled else stages
    census, every = Census(), settings.evaluation.every or math.inf
    tests: list[State] = []

    def test() -> None:
        right = classifier.predict(test_images) == test_labels
        own = {name: right[np.isin(test_labels, pair)] for name, pair in DIGIT_TASKS.items()}
        scores = {n: {"success": float(r.mean()), "episodes": len(r)} for n, r in own.items()}
        tests.append({"progress": {"transitions": memory.offered}, "scores": scores})

    test()
    for name, members in stages.items():
        census.label_next(memory, name)
        for start in range(0, len(members), NEW_DIGITS):
            if memory.offered - tests[-1]["progress"]["transitions"] >= every:
                test()
            new = members[start : start + NEW_DIGITS]
            seen, label, nothing = images[new], labels[new], np.zeros(len(new), np.float32)
            rows = {"reward": nothing, "discount": nothing, "next_observation": seen}
            if "td_error" in memory.needs:
                rows["td_error"] = classifier.errors(seen, label)
            memory.add(observation=seen, action=label, **rows)
            _check_room(memory, settings)
            census.count_if_due(memory, 0)
            classifier.update(memory.sample(settings.learner.batch_size))
        test()
    counts = [] if shuffled else [*census.counts, census.count(memory, 0)]
    lengths = [(name, len(members)) for name, members in stages.items()]
    return record_of("transitions", lengths, tests, counts), _sample(memory, census)


def _check_room(memory: ReplayMemory, settings: ExperimentSettings) -> None:
    if memory.offered > memory.fifo.capacity == settings.experiment.unlimited_rows:
        raise InputError("unlimited memory has overflowed: raise experiment.unlimited_rows")


def _sample(memory: ReplayMemory, census: Census) -> States:
    store = counted_store(memory)
    slots = np.random.default_rng(0).permutation(len(store))[:SAMPLED_STATES]
    rows = gather(store._columns, slots, memory._precision)
    return States(rows.observation.astype(np.float16), census.labels_of(rows.id))
