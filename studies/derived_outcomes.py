"""Derived outcomes, beside what happens when SUMO really goes at the same moments.

python -m studies.derived_outcomes [SEED]
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from selective_replay.crossing.actions import GO, SHORTEST_WAIT, STEP_SECONDS, Result
from selective_replay.datasets.rosbag2.contents import Tally
from selective_replay.datasets.rosbag2.drive_reader import DriveReader
from selective_replay.datasets.rosbag2.finding import find_bags
from selective_replay.datasets.rosbag2.plan import TYPES, plan_for
from selective_replay.settings.loading import load_settings
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import PAPER_TASKS
from selective_replay.vehicle.moments import Moment
from selective_replay.worlds.tasks import load_task

from studies.drive_bags import (
    AUTOWARE,
    DRIVE_EVERY,
    START,
    SUMO_DRIVERS,
    VEHICLE,
    Sensors,
    recording,
    write_bag,
)
from studies.rigs.sumo_drives import Drive, FilmedWorld, drives
from studies.rigs.tables import print_table

DRIVES, MOMENTS = 60, 400
"""For each task."""

Pair = tuple[Result, Result | None]
"""What SUMO did, and what was derived, if anything."""


def stops_in(folder: Path, settings: Settings) -> Iterator[list[Moment]]:
    (bag,) = find_bags(folder)
    plan = plan_for(bag.overview(TYPES), settings)
    reader = DriveReader(plan, settings, Tally())
    for message in bag.messages(plan.topics):
        yield from (review.moments for review in reader.add(message))
    yield from (review.moments for review in reader.finish())


def derived(folder: Path, filmed: list[Drive]) -> dict[tuple[int, int], Result]:
    """Return the derived outcomes, by the drive's traffic and the steps waited."""
    outcomes = {}
    for moments in stops_in(folder, load_settings(None, [VEHICLE, *SUMO_DRIVERS])):
        for moment in moments:
            drive, step = divmod(
                round((moment.time - START) / STEP_SECONDS), round(DRIVE_EVERY / STEP_SECONDS)
            )
            if moment.scene and moment.going:
                outcomes[filmed[drive].seed, step] = moment.going.result
    return outcomes


def real(task: str, filmed: list[Drive], moments: int) -> dict[tuple[int, int], Result]:
    """Go at moments drawn evenly from all of the waiting."""
    waits = [(drive.seed, step) for drive in filmed for step in range(drive.waited)]
    outcomes, loaded = {}, load_task(task)
    with closing(FilmedWorld()) as world:
        for traffic, step in np.random.default_rng(0).permutation(waits)[:moments].tolist():
            world.reset(loaded, traffic)
            for _ in range(step):
                world.step(SHORTEST_WAIT)
            outcomes[traffic, step] = world.step(GO)[0].result
    return outcomes


def compare(task: str, seed: int, count: int = DRIVES, moments: int = MOMENTS) -> list[Pair]:
    with closing(drives(task, seed)) as endless:
        filmed = list(islice(endless, count))
    with tempfile.TemporaryDirectory() as folder:
        write_bag(Path(folder), AUTOWARE, recording(filmed, Sensors(seed=seed)))
        outcomes = derived(Path(folder), filmed)
    return [(result, outcomes.get(key)) for key, result in real(task, filmed, moments).items()]


def rates(pairs: list[Pair]) -> tuple[int, int, float, float, float]:
    """A collision at a moment that was skipped counts as not caught."""
    judged = [truth is ours for truth, ours in pairs if ours is not None]
    caught = [truth is ours for truth, ours in pairs if truth is Result.COLLISION]
    return len(pairs), len(caught), np.mean(judged), np.mean(caught), 1 - len(judged) / len(pairs)


if __name__ == "__main__":
    seed = int(sys.argv[1]) if sys.argv[1:] else 0
    pairs = {task: compare(task, 5 * seed + number) for number, task in enumerate(PAPER_TASKS)}
    pairs["all"] = [pair for task in PAPER_TASKS for pair in pairs[task]]
    rows = ([name, *rates(each)] for name, each in pairs.items())
    print_table(["Task", "Moments", "Collisions", "Agree", "Caught", "Skipped"], rows)
