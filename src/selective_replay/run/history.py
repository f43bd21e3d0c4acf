"""The tests of a run so far, and the table of them that users read."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from selective_replay.persistence.disk import Disk
from selective_replay.persistence.storage import Damaged, State, check_format, write_file
from selective_replay.run.folder import RunFolder
from selective_replay.run.progress import Progress
from selective_replay.run.scores import Score

FORMAT = 1
RATES = ("success", "collision", "timeout", "mean_time", "mean_return")


class ScoreHistory:
    def __init__(self, folder: RunFolder, disk: Disk, conditions: Mapping[str, str]) -> None:
        """`conditions` names, for each task, all but the policy that decides its score."""
        self._folder, self._disk, self._conditions = folder, disk, conditions
        self.tests = disk.load(folder.tests, read_tests) or []

    def scores_at(self, progress: Progress) -> dict[str, Score]:
        """Return the scores of the policy as it is now, if it was tested on these tasks."""
        last = self.tests[-1] if self.tests else {}
        if last.get("tested_with") != self._conditions:
            return {}
        tested = last["progress"]["episodes"], last["progress"]["policy_name"]
        return last["scores"] if tested == (progress.memory.episodes, progress.policy_name) else {}

    def changed_tasks(self) -> list[str]:
        before = self.tests[-1].get("tested_with", {}) if self.tests else {}
        return [task for task, now in self._conditions.items() if before.get(task, now) != now]

    def forget_after(self, episodes: int) -> None:
        """A run that was killed goes on from its last save, which may be before its last test."""
        while self.tests and self.tests[-1]["progress"]["episodes"] > episodes:
            self.tests.pop()

    def record(self, progress: Progress, trained_on: str, scores: dict[str, Score]) -> None:
        self.forget_after(progress.memory.episodes - 1)
        test = {"progress": progress.flat(), "trained_on": trained_on, "scores": scores}
        self.tests.append(test | {"tested_with": self._conditions})
        self._disk.save(self._folder.tests, self._write)

    def _write(self) -> None:
        write_file(self._folder.metrics, as_csv(self._rows()))
        state = {"format": FORMAT, "tests": self.tests}
        write_file(self._folder.tests, json.dumps(state).encode())

    def _rows(self) -> Iterator[Iterable[object]]:
        counts = ("episodes", "transitions", "updates", "policy_version")
        yield *counts, "trained_on", "task", *RATES, "trials", "stood_inside"
        for test in self.tests:
            before = *(test["progress"][name] for name in counts), test["trained_on"]
            for task, score in test["scores"].items():
                yield (
                    *before,
                    task,
                    *map(score.get, RATES),
                    score["episodes"],
                    score.get("stood_inside"),
                )


def scores_before(tests: Sequence[State]) -> dict[str, Score]:
    """Return the scores of the policy that a run began with, where they compare with its last."""
    if not tests or tests[0]["progress"]["episodes"]:
        return {}
    then, now = (each.get("tested_with", {}) for each in (tests[0], tests[-1]))
    return {
        task: own for task, own in tests[0]["scores"].items() if then.get(task) == now.get(task)
    }


def read_tests(path: Path) -> list[State]:
    try:
        state = json.loads(path.read_bytes())
        version, tests = state["format"], state.get("tests")
    except (ValueError, KeyError, TypeError) as error:
        raise Damaged(path, error) from None
    check_format(version, FORMAT, path)
    return tests


def as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode()


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if formula else cell
