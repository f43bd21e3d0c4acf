"""The simulator cache: a world that asks SUMO nothing that an earlier run has asked it.

What the waiting vehicle sees, and what comes of going, depend only on the task, the traffic's
seed and the step. Methods meet the same traffic, so they mostly pass through the same moments.
"""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np
from filelock import FileLock

from selective_replay.crossing.actions import GO, Outcome, Result, Verdict
from selective_replay.agent.encoders import ENCODERS
from selective_replay.errors import InputError
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import EGO_SETTINGS
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.task_files import Junction
from selective_replay.worlds.tasks import load_junction, task_contents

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
def cached(world: SumoWorld, settings: Settings, file: Path) -> Iterator["CachedWorld"]:
    try:
        with closing(sqlite3.connect(file, timeout=60)) as database:
            with FileLock(f"{file}.lock"):  # SQLite does not wait its turn to switch to WAL.
                database.executescript(SCHEMA)
            yield CachedWorld(world, settings, database)
    except sqlite3.Error as error:
        raise InputError(f"cannot use {file} ({error}). It only saves time: delete it") from None


class CachedWorld:
    """It shows observations and not scenes, so it does not serve a shield or counterfactuals."""

    def __init__(self, world: SumoWorld, settings: Settings, database: sqlite3.Connection) -> None:
        self._world, self._database = world, database
        self._encoder = ENCODERS[settings.driver.encoder]
        self._keys = {
            load_junction(each): _key(each, settings) for each in settings.curriculum.tasks
        }

    def reset(self, task: Junction, seed: int) -> np.ndarray:
        self._task, self._seed, self._step = task, seed, 0
        found = self._database.execute(READ, (self._keys[task], seed))
        self._known: Moments = {row[:2]: row[2:] for row in found}
        self._new: Moments = {}
        return self._moment(0, going=False)[1]

    def step(self, action: int) -> tuple[Outcome, np.ndarray]:
        if action == GO:
            self._waited = self._step
            outcome, after = self._moment(self._step, going=True)
        else:
            outcome = self._world.wait_from(self._step, action)
            self._waited = self._step + int(outcome.steps)
            _, after = self._moment(self._waited, going=False)
        self._step, self._result = self._step + int(outcome.steps), outcome.result
        if self._new and outcome.result is not Result.ONGOING:
            episode = self._keys[self._task], self._seed
            with self._database:
                self._database.executemany(WRITE, [episode + k + v for k, v in self._new.items()])
        return outcome, after

    def counterfactuals(self) -> list[Outcome | None]:
        return []

    def verdict(self) -> Verdict:
        return self._world.verdict_after(self._waited, self._step, self._result)

    def _moment(self, step: int, going: bool) -> tuple[Outcome, np.ndarray]:
        if (step, going) not in self._known:
            self._known[step, going] = self._new[step, going] = self._simulate(step, going)
        steps, result, packed = self._known[step, going]
        observation = np.frombuffer(zlib.decompress(packed), np.float32)
        return Outcome(GO, steps, Result(result)), observation.reshape(self._encoder.shape)

    def _simulate(self, step: int, going: bool) -> tuple[int, int, bytes]:
        if not self._new:
            self._world.begin(self._task, self._seed)
        self._world.wait_until(step)
        if going:
            (_, steps, result, _), scene = self._world.step(GO)
        else:
            steps, result, scene = 0, Result.ONGOING, self._world.scene()
        return int(steps), int(result), zlib.compress(self._encoder.encode(scene).tobytes(), 1)


def _key(task: str, settings: Settings) -> int:
    sumo = version("eclipse-sumo")
    decisive = [task_contents(task), settings.driver.encoder, settings.sim.timeout, sumo]
    decisive += [settings.flat()[name] for name in EGO_SETTINGS]
    digest = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).digest()
    return int.from_bytes(digest[:7], "little")
