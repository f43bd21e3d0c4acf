"""Finished runs, each in a file named for all that decides its result."""

import hashlib
import json
import os
import platform
import re
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from selective_replay import SHARE
from selective_replay.evaluation.report.results import Record
from selective_replay.experiments.protocol import (
    NOT_FOR_EXPERIMENTS,
    PLAIN,
    ExperimentSettings,
    Job,
    Values,
    pinned,
)
from selective_replay.memory.strategies import strategy_files
from selective_replay.persistence.disk import Disk
from selective_replay.persistence.storage import read_state, write_file, write_state
from selective_replay.settings.documents import read_json, validate
from selective_replay.settings.traits import Trait
from selective_replay.worlds.tasks import task_contents, task_name

FORMAT = 1


class States(NamedTuple):
    """A sample of what a memory kept."""

    observations: np.ndarray
    tasks: list[str]


class _File(BaseModel):
    format: int = FORMAT
    made_by: dict[str, str] = {}
    settings: Values
    record: Record


def decisive(settings: ExperimentSettings) -> Values:
    """Return the values that decide a run's result."""
    incidental = settings.names(Trait.INCIDENTAL)
    values = {
        name: value
        for name, value in settings.flat().items()
        if name not in incidental and not name.startswith(NOT_FOR_EXPERIMENTS)
    }
    return {"seed": settings.seed} | values | settings.flat(Trait.EPISODE)


@cache
def _plain() -> Values:
    return decisive(validate(ExperimentSettings, pinned(PLAIN)))


def _identity(job: Job) -> Values:
    """Files count by what they hold, and not by where they are."""
    settings, values = job.settings, decisive(job.settings)
    if not settings.experiment.digits:
        values["curriculum.tasks"] = [
            [task_name(each), task_contents(each)] for each in settings.curriculum.tasks
        ]
    if file := strategy_files().get(settings.memory.strategy):
        values["source"] = hashlib.sha256(file.read_bytes()).hexdigest()
    return values | ({"shuffled": True} if job.method == "joint" else {})


class Finished:
    """The place of one job's result."""

    def __init__(self, folder: Path, job: Job) -> None:
        self._identity = _identity(job)
        # Only what differs from the plain learner, so that a new setting keeps the old names.
        changed = {k: v for k, v in self._identity.items() if v != _plain().get(k)}
        digest = hashlib.sha256(json.dumps(changed, sort_keys=True).encode()).hexdigest()
        self._file = folder / f"{job.method}-{job.settings.seed}-{digest[:12]}.json"
        self._states = self._file.with_suffix(".safetensors")

    def record(self) -> Record | None:
        saved = Disk().load(self._file, lambda path: read_json(path, _File, FORMAT))
        return saved.record if saved and self._identity | saved.settings == self._identity else None

    def states(self) -> States | None:
        saved = Disk().load(self._states, lambda path: read_state(path, FORMAT))
        return States(saved["observations"], saved["tasks"]) if saved else None

    def write(self, record: Record, states: States) -> None:
        write_state(self._states, states._asdict(), FORMAT)
        file = _File(made_by=provenance(), settings=self._identity, record=record)
        write_file(self._file, file.model_dump_json().encode() + b"\n")


@cache
def provenance() -> dict[str, str]:
    """Return the commit and the machine that make a result."""
    commit = "none: an installed package"
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", f"--git-dir={SHARE / '.git'}", "describe", "--always", "--dirty"]
        done = subprocess.run(command, cwd=SHARE, capture_output=True, check=True, timeout=10)
        commit = done.stdout.decode().strip()
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = named[1] if named else platform.machine()
    return {"commit": commit, "machine": f"{os.cpu_count()} cores of {processor}"}
