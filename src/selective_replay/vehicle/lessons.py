"""Learning from a live vehicle's passes in a worker process, so that no decision waits for it."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from concurrent.futures import wait as wait_for
from contextlib import ExitStack
from typing import NamedTuple

from selective_replay.agent.experience import transitions_of
from selective_replay.memory.transitions import Transitions
from selective_replay.scene.launch import Launch
from selective_replay.scene.views import TrackedObjects
from selective_replay.settings.model import Settings
from selective_replay.vehicle.advice import Advice, CrossingRecord, collisions_of, record_of
from selective_replay.vehicle.moments import review
from selective_replay.vehicle.passage import Passage
from selective_replay.vehicle.passes import Pass
from selective_replay.workers import local_pool

MAX_BACKLOG = 8
NICENESS = 10


class Finished(NamedTuple):
    """A pass whose objects have all arrived."""

    passed: Pass
    views: Sequence[TrackedObjects]
    advice: Sequence[Advice]
    episode: int


class Lesson(NamedTuple):
    counts: Counter[str]
    launch_bounds: tuple[Launch, Launch] | None
    record: CrossingRecord | None = None
    transitions: Transitions | None = None


def lesson_of(finished: Finished, settings: Settings) -> Lesson:
    passage, counts = Passage(finished.passed, settings.vehicle), Counter[str]()
    # How a person sets off says nothing about how the controller does.
    usual = passage.commanded == (settings.vehicle.mode == "active")
    lesson = Lesson(counts, passage.launch_bounds if usual else None)
    if not (reviewed := review(passage, finished.views, counts)):
        return lesson
    if moments := reviewed.moments:
        known = [each.time for each in moments], collisions_of(moments)
        lesson = lesson._replace(record=record_of(reviewed).with_advice(finished.advice, *known))
    if transitions := transitions_of(reviewed.clip, settings, finished.episode):
        counts["derived_rows"] = int(transitions.derived.sum())
    return lesson._replace(transitions=transitions)


class Lessons:
    """A worker that dies is started again, and costs only the passes that it held."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._held = settings, ExitStack()
        self._jobs: deque[Future[Lesson]] = deque()
        self.lost, self.last_fault = 0, ""
        self._start()

    def submit(self, finished: Finished) -> None:
        if len(self._jobs) >= MAX_BACKLOG:
            self._lose("the worker cannot keep up")
            return
        try:
            job = self._pool.submit(lesson_of, finished, self._settings)
        except BrokenExecutor:
            self._start()
            job = self._pool.submit(lesson_of, finished, self._settings)
        self._jobs.append(job)

    def done(self, wait: float = 0.0) -> Iterator[Lesson]:
        """Yield those that are ready, in their order. Each gets `wait` seconds to become so."""
        while self._jobs:
            job = self._jobs[0]
            if not wait_for([job], wait).done:
                return
            self._jobs.popleft()
            if error := job.exception():
                self._lose(f"{type(error).__name__}: {str(error).partition(chr(10))[0]}")
            else:
                yield job.result()

    def close(self) -> None:
        self._held.close()

    def _start(self) -> None:
        self._held.close()
        self._pool = self._held.enter_context(local_pool(1))
        self._pool.submit(_step_back)

    def _lose(self, fault: str) -> None:
        self.lost, self.last_fault = self.lost + 1, fault


def _step_back() -> None:
    """In the worker. Being defined here, it also loads this module before the first pass."""
    os.nice(NICENESS)
