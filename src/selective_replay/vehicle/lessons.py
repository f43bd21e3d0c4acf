"""Learning from a live vehicle's passes in a worker process, so that no decision waits for it."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from concurrent.futures import wait as wait_for
from contextlib import ExitStack
from typing import NamedTuple

from selective_replay.agent.experience import transitions_of
from selective_replay.crossing.clip_file import clip_bytes
from selective_replay.memory.transitions import Transitions
from selective_replay.scene.launch import Launch
from selective_replay.scene.views import TrackedObjects
from selective_replay.settings.model import Settings
from selective_replay.vehicle.accounts import account_of, unreviewed
from selective_replay.vehicle.advice import Advice, CrossingRecord
from selective_replay.vehicle.clip_store import ClipStore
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
    clip_fault: str = ""
    """Why the clip could not be saved."""


def lesson_of(finished: Finished, settings: Settings, clips: ClipStore | None = None) -> Lesson:
    passage, counts = Passage(finished.passed, settings.vehicle), Counter[str]()
    # How a person sets off says nothing about how the controller does.
    usual = passage.commanded == (settings.vehicle.mode == "active")
    lesson = Lesson(counts, passage.launch_bounds if usual else None)
    reviewed = review(passage, finished.views, counts)
    if account := account_of(passage, finished.views, reviewed, settings.vehicle, finished.advice):
        lesson = lesson._replace(record=account.record)
        try:
            if clips and clips.max_bytes and account.clip:
                clips.add(account.record, clip_bytes(account.clip, account.record._asdict()))
        except OSError as error:
            lesson = lesson._replace(clip_fault=error.strerror or str(error))
    if not reviewed:
        return lesson
    if transitions := transitions_of(reviewed.clip, settings, finished.episode):
        counts["derived_rows"] = int(transitions.derived.sum())
    return lesson._replace(transitions=transitions)


class Lessons:
    """A worker that dies is started again, and costs only the passes that it held."""

    def __init__(self, settings: Settings, clips: ClipStore | None = None) -> None:
        self._settings, self._clips, self._held = settings, clips, ExitStack()
        self._jobs: deque[tuple[Future[Lesson], Pass]] = deque()
        self.unreviewed: deque[CrossingRecord] = deque()
        """The records of the passes that were lost, for the caller to take."""
        self.lost, self.last_fault = 0, ""
        self._start()

    def submit(self, finished: Finished) -> None:
        if len(self._jobs) >= MAX_BACKLOG:
            self._lose(finished.passed, "the worker cannot keep up")
            return
        try:
            job = self._pool.submit(lesson_of, finished, self._settings, self._clips)
        except BrokenExecutor:
            self._start()
            job = self._pool.submit(lesson_of, finished, self._settings, self._clips)
        self._jobs.append((job, finished.passed))

    def done(self, wait: float = 0.0) -> Iterator[Lesson]:
        """Yield those that are ready, in their order. Each gets `wait` seconds to become so."""
        while self._jobs:
            job, passed = self._jobs[0]
            if not wait_for([job], wait).done:
                return
            self._jobs.popleft()
            if error := job.exception():
                self._lose(passed, f"{type(error).__name__}: {str(error).partition(chr(10))[0]}")
            else:
                yield job.result()

    def give_up(self) -> None:
        """Wait for none of the passes that are left."""
        while self._jobs:
            self._lose(self._jobs.popleft()[1], "the adapter ended first")

    def close(self) -> None:
        self._held.close()

    def _start(self) -> None:
        self._held.close()
        self._pool = self._held.enter_context(local_pool(1))
        self._pool.submit(_step_back)

    def _lose(self, passed: Pass, fault: str) -> None:
        self.unreviewed += unreviewed(passed, f"it was not reviewed: {fault}")
        self.lost, self.last_fault = self.lost + 1, fault


def _step_back() -> None:
    """In the worker. Being defined here, it also loads this module before the first pass."""
    os.nice(NICENESS)
