"""Steps through the curriculum, tests the policy along the way, and writes the summary."""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, count
from typing import NamedTuple

from selective_replay.crossing.actions import Verdict
from selective_replay.persistence.disk import Disk
from selective_replay.run.display import ProgressBar
from selective_replay.run.folder import RunFolder
from selective_replay.run.history import ScoreHistory
from selective_replay.run.progress import MemoryStatus, Progress
from selective_replay.run.scores import Summary, score, summarise
from selective_replay.seeds import traffic_seed
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import EGO_SETTINGS
from selective_replay.worlds.task_files import AnyTask
from selective_replay.worlds.tasks import load_tasks, task_contents, task_name

DECISIVE_SETTINGS = (
    "driver.max_risk",
    "driver.shield",
    "driver.shield_gap",
    "vehicle.deceleration",
    *EGO_SETTINGS,
)
"""Those that may change when a run goes on, and that change its scores."""
USUAL_TRANSITIONS = 15
"""In an episode of driving."""


class Trial(NamedTuple):
    """One episode to drive."""

    name: str
    task: AnyTask
    seed: int
    episode: int
    test: bool

    @property
    def description(self) -> str:
        return "testing" if self.test else f"training on {self.name}"


def _conditions(task: str, settings: Settings) -> str:
    values = settings.flat()
    decisive = [contents := task_contents(task), *(values[name] for name in DECISIVE_SETTINGS)]
    if "recording" in contents:
        decisive.append(settings.vehicle.crossing_length)
    return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()[:16]


class Coordinator:
    """It keeps no position of its own: the next episode is the first that the memory lacks.

    So whenever a run was stopped or killed, it goes on without a gap and without a double.
    """

    def __init__(self, settings: Settings, folder: RunFolder, disk: Disk) -> None:
        self._settings, self._folder = settings, folder
        self._tasks = load_tasks(settings.curriculum.tasks)
        stages = settings.curriculum.stages()
        self._stage_names = [task_name(task) for task, _ in stages]
        self._stage_ends = list(accumulate(length for _, length in stages))
        self.unit, self.total = settings.curriculum.unit, self._stage_ends[-1]
        conditions = {task_name(t): _conditions(t, settings) for t in settings.curriculum.tasks}
        self.history = ScoreHistory(folder, disk, conditions)
        if changed := self.history.changed_tasks():
            disk.say(
                f"the task, the vehicle or the driver has changed for {', '.join(changed)}. What "
                "was learned before stays: to learn from the start, use another folder"
            )
        self._has_results = True
        self._verdicts: list[Verdict] = []
        self._testing_each = 0
        self.summary: Summary | None = None

    def progress_bar(self) -> ProgressBar:
        return ProgressBar(self.total, self.unit.removesuffix("s"))

    def position(self, progress: Progress) -> int:
        """Return how far the curriculum has come, in its unit."""
        return getattr(progress.memory, self.unit)

    def next_trial(self, progress: Progress) -> Trial | None:
        """Return what to drive now that the learner has caught up, or None at the run's end."""
        episodes, position = progress.memory.episodes, self.position(progress)
        self.history.forget_after(episodes)
        trial = self._next_test(progress)
        if trial is None and position < self.total:
            trial = self._trial(self._stage_name(position), episodes, test=False)
        if trial:
            if self._has_results:
                self._folder.forget_results()
                self._has_results = False
            return trial
        self.summary = self._folder.write_summary(
            summarise(self.history.scores_at(progress)) | progress.flat()
        )
        return None

    def after(self, trial: Trial) -> Iterator[Trial]:
        """Return those that are likely to follow the one that is being driven."""
        if not trial.test:
            stage = self._stage_name if self.unit == "episodes" else lambda _: trial.name
            return (self._trial(stage(n), n, test=False) for n in count(trial.episode + 1))
        names, each = list(self._tasks), self._testing_each
        rest = range(len(self._verdicts) + 1, len(names) * each)
        return (self._trial(names[number // each], number % each, test=True) for number in rest)

    def left(self, memory: MemoryStatus) -> int:
        """Return about how many episodes are still to be driven."""
        training = max(0, self.total - getattr(memory, self.unit))
        if self.unit == "transitions":
            training //= USUAL_TRANSITIONS
        return training + len(self._tasks) * self._settings.evaluation.episodes

    def record(self, trial: Trial, verdict: Verdict) -> None:
        if trial.test:
            self._verdicts.append(verdict)

    def _next_test(self, progress: Progress) -> Trial | None:
        # Other publishers may move the count on meanwhile. A test that has begun is finished.
        each = self._testing_each if self._verdicts else self._tests_due(progress)
        if not each:
            return None
        self._testing_each = each
        names = list(self._tasks)
        task, episode = divmod(len(self._verdicts), each)
        if task < len(names):
            return self._trial(names[task], episode, test=True)
        verdicts, self._verdicts = self._verdicts, []
        scores = {name: score(verdicts[i * each : (i + 1) * each]) for i, name in enumerate(names)}
        trained_on = self._stage_name(self._last_mark(self.position(progress)) - 1)
        self.history.record(progress, trained_on, scores)
        return None

    def _tests_due(self, progress: Progress) -> int:
        """Return how many episodes each task is to be tested on now."""
        evaluation, position = self._settings.evaluation, self.position(progress)
        if position < self.total:
            tested_at = self.history.tests[-1]["progress"][self.unit] if self.history.tests else -1
            return evaluation.interim_episodes if tested_at < self._last_mark(position) else 0
        done = {name: each["episodes"] for name, each in self.history.scores_at(progress).items()}
        return 0 if done == dict.fromkeys(self._tasks, evaluation.episodes) else evaluation.episodes

    def _last_mark(self, position: int) -> int:
        """Return the latest position that called for a test, or -1. Transitions overshoot it."""
        every, passed = self._settings.evaluation.every, bisect_right(self._stage_ends, position)
        stage_end = self._stage_ends[passed - 1] if passed else -1
        return max(stage_end, position - position % every) if every else stage_end

    def _stage_name(self, position: int) -> str:
        stage = bisect_right(self._stage_ends, position)
        return self._stage_names[min(stage, len(self._stage_names) - 1)]

    def _trial(self, name: str, episode: int, test: bool) -> Trial:
        seed = traffic_seed(self._settings.seed, episode, test)
        return Trial(name, self._tasks[name], seed, episode, test)
