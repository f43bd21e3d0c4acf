"""What is kept of finished runs, in one form for every kind of run."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, InstanceOf

from selective_replay.evaluation.report.crossings import RunCrossings
from selective_replay.evaluation.risk import Risk
from selective_replay.persistence.storage import State
from selective_replay.run.scores import Score
from selective_replay.settings.documents import read_json
from selective_replay.vehicle.advice import CrossingRecord

FORMAT = 1
RESULTS_FILE = "results.json"


class Record(BaseModel):
    """One run. Positions are in `unit`."""

    unit: str
    stages: list[tuple[str, int]]
    """Each task of the curriculum, and the position at which its training ended."""
    curves: dict[str, list[tuple[int, float]]]
    """For each task, its success at each test."""
    final: dict[str, Score]
    before: dict[str, Score] = Field(default_factory=dict)
    """With `init_from`, the scores of the policy that the run began with."""
    make_up: list[tuple[int, dict[str, int]]]
    """How many transitions of each task the memory held."""

    def spans(self, task: str) -> list[tuple[int, int]]:
        """Return where the task was trained on."""
        starts = [0, *(end for _, end in self.stages)]
        return [(starts[i], end) for i, (name, end) in enumerate(self.stages) if name == task]


class Results(BaseModel):
    format: int = FORMAT
    title: str
    settings: dict[str, dict[str, Any]]
    """Each method's."""
    methods: dict[str, dict[int, Record]]
    """Each method's record for each seed."""
    embedding: dict[str, list[tuple[float, float, str]]] = Field(default_factory=dict)
    """For each method, the place and the task of states that it keeps."""
    extras: dict[str, dict[str, float]] = Field(default_factory=dict)
    """Each method's measures that do not follow from its records."""
    risk: Risk | None = Field(default=None, exclude=True)
    """Only of a single run."""
    drive: InstanceOf[RunCrossings] | None = Field(default=None, exclude=True)
    """Only of a single run."""

    @property
    def crossings(self) -> list[CrossingRecord]:
        """Only a run on a vehicle, or from drives, has any."""
        return self.drive.records if self.drive else []

    @classmethod
    def read(cls, folder: Path) -> "Results":
        return read_json(folder / RESULTS_FILE, cls, FORMAT)

    def records(self) -> list[Record]:
        return [record for seeds in self.methods.values() for record in seeds.values()]

    def tasks(self) -> list[str]:
        records = self.records()
        return list(dict.fromkeys(task for each in records for task in (*each.final, *each.curves)))


def record_of(
    unit: str, stages: Sequence[tuple[str, int]], tests: Sequence[State], counts: Iterable[State]
) -> Record:
    """Return the record of a curriculum, a history's tests and the memory's composition."""
    ends = accumulate(length for _, length in stages)
    curves: dict[str, list[tuple[int, float]]] = {}
    for test in tests:
        for task, score in test["scores"].items():
            curves.setdefault(task, []).append((test["progress"][unit], score["success"]))
    return Record(
        unit=unit,
        stages=[(task, end) for (task, _), end in zip(stages, ends, strict=True)],
        curves=curves,
        final=tests[-1]["scores"] if tests else {},
        make_up=[(count[unit], count["rows"]) for count in counts],
    )
