"""Steps through the curriculum, tests the policy along the way, and writes the summary."""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate, product
from typing import NamedTuple

from selective_replay.crossing.actions import Verdict
from selective_replay.persistence.disk import Disk
from selective_replay.run.display import ProgressBar
from selective_replay.run.folder import RunFolder
from selective_replay.run.history import ScoreHistory, scores_before
from selective_replay.run.progress import Progress
from selective_replay.run.scores import Summary, score, summarise
from selective_replay.seeds import traffic_seed
from selective_replay.settings.model import Settings
from selective_replay.settings.traits import Trait
from selective_replay.training.evaluation_sizes import final_episodes, interim_episodes
from selective_replay.worlds.task_files import AnyTask
from selective_replay.worlds.tasks import check_held_out, load_tasks, task_contents, task_name


class Trial(NamedTuple):
    """One training episode."""

    name: str
    task: AnyTask
    seed: int
    episode: int

    @property
    def description(self) -> str:
        return f"training on {self.name}"


class TestRound(NamedTuple):
    """The episodes on which the policy in force is tested at one point of the curriculum."""

    tasks: Mapping[str, AnyTask]
    seeds: Sequence[int]
    """Each task is driven with each of them."""
    progress: Progress
    """Where the run stands. It names the policy."""

    @property
    def description(self) -> str:
        return "testing"

    @property
    def episodes(self) -> list[tuple[AnyTask, int]]:
        return list(product(self.tasks.values(), self.seeds))


def _conditions(task: str, settings: Settings) -> str:
    """Return a name for all that decides the task's score, beside the policy."""
    contents = {key: each for key, each in task_contents(task).items() if key != "training_radius"}
    decisive = contents, settings.flat(Trait.EPISODE)
    return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()[:16]


class Coordinator:
    """Says what a run does next: a training episode, or a round of tests.

    It keeps no position of its own. Training resumes from the number of episodes in the replay
    memory, so a run that was stopped or killed neither skips an episode nor repeats one.
    """

    def __init__(self, settings: Settings, folder: RunFolder, disk: Disk) -> None:
        self._settings, self._folder = settings, folder
        self.tasks = load_tasks(settings.tested_tasks)
        stages = settings.curriculum.stages()
        self._stage_names = [task_name(task) for task, _ in stages]
        # An experiment, and a bridge that is started alone, have had no preflight.
        check_held_out(self.tasks, self._stage_names, settings.sim, settings.vehicle)
        self._stage_ends = list(accumulate(length for _, length in stages))
        self.unit, self.total = settings.curriculum.unit, max(self._stage_ends, default=0)
        conditions = {task_name(t): _conditions(t, settings) for t in settings.tested_tasks}
        self.history = ScoreHistory(folder, disk, conditions)
        if changed := self.history.changed_tasks():
            disk.say(
                f"the task, the vehicle or the driver has changed for {', '.join(changed)}. What "
                "was learned before stays: to learn from the start, use another folder"
            )
        self._has_results = True
        self.summary: Summary | None = None

    def progress_bar(self) -> ProgressBar:
        return ProgressBar(self.total, self.unit.removesuffix("s"))

    def position(self, progress: Progress) -> int:
        """Return how far the curriculum has come, in its unit."""
        return getattr(progress.memory, self.unit)

    @property
    def final_tests(self) -> int:
        """The number of episodes in the last round of tests, which is the largest."""
        return len(self.tasks) * final_episodes(self._settings)

    def next_work(self, progress: Progress) -> Trial | TestRound | None:
        """Return what to drive now that the learner has caught up, or None at the run's end.

        A round of tests is handed out again until `record` has been given its verdicts.
        """
        episodes, position = progress.memory.episodes, self.position(progress)
        self.history.forget_after(episodes)
        each = self._tests_due(progress)
        if not each and position >= self.total:
            summary = summarise(self.history.scores_at(progress)) | progress.flat()
            if self._settings.init_from and (before := scores_before(self.history.tests)):
                summary["before"] = before
            self.summary = self._folder.write_summary(summary)
            return None
        if self._has_results:
            self._folder.forget_results()
            self._has_results = False
        seed, name = self._settings.seed, self._stage_name(position)
        if each:
            seeds = [traffic_seed(seed, number, test=True) for number in range(each)]
            return TestRound(self.tasks, seeds, progress)
        return Trial(name, self.tasks[name], traffic_seed(seed, episodes, test=False), episodes)

    def record(self, tests: TestRound, verdicts: Sequence[Verdict]) -> None:
        """Take the verdicts of a whole round, in the order of its `episodes`."""
        each = len(tests.seeds)
        assert len(verdicts) == each * len(tests.tasks)
        scores = {
            name: score(verdicts[number * each : (number + 1) * each])
            for number, name in enumerate(tests.tasks)
        }
        trained_on = self._stage_name(self._last_mark(self.position(tests.progress)) - 1)
        self.history.record(tests.progress, trained_on, scores)

    def _tests_due(self, progress: Progress) -> int:
        """Return how many episodes each task is to be tested on now."""
        position, final = self.position(progress), final_episodes(self._settings)
        begins_trained = self._settings.init_from and not progress.memory.episodes
        if position < self.total and not begins_trained:
            tested_at = self.history.tests[-1]["progress"][self.unit] if self.history.tests else -1
            return interim_episodes(self._settings) if tested_at < self._last_mark(position) else 0
        done = {name: each["episodes"] for name, each in self.history.scores_at(progress).items()}
        return 0 if done == dict.fromkeys(self.tasks, final) else final

    def _last_mark(self, position: int) -> int:
        """Return the latest position that called for a test, or -1. Transitions overshoot it."""
        every, passed = self._settings.evaluation.every, bisect_right(self._stage_ends, position)
        stage_end = self._stage_ends[passed - 1] if passed else -1
        return max(stage_end, position - position % every) if every else stage_end

    def _stage_name(self, position: int) -> str:
        if not self._stage_names:
            return ""
        stage = bisect_right(self._stage_ends, position)
        return self._stage_names[min(stage, len(self._stage_names) - 1)]
