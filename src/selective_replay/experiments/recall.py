"""Asking SUMO nothing that an earlier run has asked it.

What the waiting vehicle sees, and what comes of going, depend only on the task, the traffic's
seed and the step. Methods meet the same traffic, so they mostly pass through the same moments.
"""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np
from filelock import FileLock

from selective_replay.driving.actions import GO, Outcome, Result, Verdict
from selective_replay.errors import InputError
from selective_replay.memory.steps import Steps, steps_from_rows
from selective_replay.policy.driver import Driver
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.run.coordinator import Trial
from selective_replay.sections import EGO_SETTINGS
from selective_replay.settings import Settings
from selective_replay.sim.task_files import Junction
from selective_replay.sim.tasks import task_contents, task_name
from selective_replay.sim.world import World

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS moments (
    task INTEGER, seed INTEGER, step INTEGER, going INTEGER,
    steps INTEGER, result INTEGER, observation BLOB,
    PRIMARY KEY (task, seed, step, going)
) WITHOUT ROWID;
"""
READ = "SELECT step, going, steps, result, observation FROM moments WHERE task = ? AND seed = ?"
WRITE = "INSERT OR IGNORE INTO moments VALUES (?, ?, ?, ?, ?, ?, ?)"

Moments = dict[tuple[int, bool], tuple[int, int, bytes]]
"""By step, and whether the vehicle goes then: the crossing's steps and result, and the view."""


@contextmanager
def recalling(settings: Settings, file: Path) -> Iterator["RecallingPlayer"]:
    try:
        with ExitStack() as held:
            database = held.enter_context(closing(sqlite3.connect(file, timeout=60)))
            with FileLock(f"{file}.lock"):  # SQLite does not wait its turn to switch to WAL.
                database.executescript(SCHEMA)
            world = held.enter_context(closing(World.of(settings)))
            yield RecallingPlayer(settings, world, database)
    except sqlite3.Error as error:
        raise InputError(f"cannot use {file} ({error}). It only saves time: delete it") from None


class RecallingPlayer:
    """Plays the episodes of a `JunctionPlayer` without a shield or a bag, which need scenes."""

    def __init__(self, settings: Settings, world: World, database: sqlite3.Connection) -> None:
        self._driver, self._world, self._database = Driver(settings), world, database
        self._shape = settings.space.shape
        self._keys = {task_name(each): _key(each, settings) for each in settings.curriculum.tasks}

    def play(self, trial: Trial, policy: OnnxPolicy) -> tuple[Steps, Verdict]:
        driver, episode = self._driver, (self._keys[trial.name], trial.seed)
        driver.swap(policy)
        self._known: Moments = {r[:2]: r[2:] for r in self._database.execute(READ, episode)}
        self._new: Moments = {}
        rows: list[tuple[object, ...]] = []
        step, result = 0, Result.ONGOING
        _, before = self._moment(trial, step, going=False)
        while result is Result.ONGOING:
            action = driver.decide(before, trial.episode, len(rows), not trial.test).action
            if action == GO:
                outcome, after = self._moment(trial, step, going=True)
            else:
                outcome = self._world.wait_from(step, action)
                _, after = self._moment(trial, step + int(outcome.steps), going=False)
            rows.append(driver.row(trial.episode, len(rows), before, outcome, after))
            before, step, result = after, step + int(outcome.steps), outcome.result
        if self._new:
            with self._database:
                self._database.executemany(WRITE, [episode + k + v for k, v in self._new.items()])
        return steps_from_rows(rows), self._world.verdict_after(step, result)

    def _moment(self, trial: Trial, step: int, going: bool) -> tuple[Outcome, np.ndarray]:
        if (step, going) not in self._known:
            self._known[step, going] = self._new[step, going] = self._simulate(trial, step, going)
        steps, result, packed = self._known[step, going]
        observation = np.frombuffer(zlib.decompress(packed), np.float32).reshape(self._shape)
        return Outcome(GO, steps, Result(result)), observation

    def _simulate(self, trial: Trial, step: int, going: bool) -> tuple[int, int, bytes]:
        assert isinstance(trial.task, Junction)
        if not self._new:
            self._world.begin(trial.task, trial.seed)
        self._world.wait_until(step)
        if going:
            (_, steps, result), scene = self._world.step(GO)
        else:
            steps, result, scene = 0, Result.ONGOING, self._world.scene()
        return int(steps), int(result), zlib.compress(self._driver.encode(scene).tobytes(), 1)


def _key(task: str, settings: Settings) -> int:
    sumo = version("eclipse-sumo")
    decisive = [task_contents(task), settings.driver.encoder, settings.sim.timeout, sumo]
    decisive += [settings.flat()[name] for name in EGO_SETTINGS]
    digest = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).digest()
    return int.from_bytes(digest[:7], "little")
