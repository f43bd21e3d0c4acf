"""A run's crossings, one JSON line each. The newest are kept, in this file and its copy before."""

import base64
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selective_replay.agent.encoders import ENCODERS
from selective_replay.crossing.actions import GO, Decision
from selective_replay.persistence.disk import Disk
from selective_replay.persistence.storage import copy_before
from selective_replay.safety.shield import shield_for
from selective_replay.settings.model import Settings
from selective_replay.vehicle.advice import CrossingRecord, collisions_of
from selective_replay.vehicle.moments import Moment

ONBOARD_BYTES, BAG_BYTES = 2**20, 32 * 2**20


class Wait(NamedTuple):
    """A recorded crossing's moments, for whichever policy the run ends with to judge."""

    times: Sequence[float]
    collisions: Sequence[bool | None]
    vetoes: Sequence[bool]
    observations: np.ndarray


def wait_of(moments: Sequence[Moment], settings: Settings) -> Wait | None:
    if not (seen := [each for each in moments if each.scene]):
        return None
    scenes, driver = [each.scene for each in seen if each.scene], settings.driver
    shield = shield_for(driver, settings.vehicle)
    return Wait(
        times=[float(each.time) for each in seen],
        collisions=collisions_of(seen),
        vetoes=[bool(shield and shield.safest(each, Decision(GO)).action != GO) for each in scenes],
        observations=np.array([ENCODERS[driver.encoder].encode(scene) for scene in scenes]),
    )


class CrossingLog:
    def __init__(self, path: Path, disk: Disk, max_bytes: int) -> None:
        self._path, self._disk, self._max_bytes = path, disk, max_bytes

    def add(self, crossing: CrossingRecord, wait: Wait | None = None) -> None:
        """It does not wait for the disk, since a vehicle's adapter calls it."""
        fields: dict[str, Any] = {"crossing": crossing._asdict()}
        if wait:
            packed = zlib.compress(wait.observations.astype("<f4").tobytes(), 1)
            fields["wait"] = wait._asdict() | {"observations": base64.b64encode(packed).decode()}
        self._disk.save(self._path, lambda: self._append(json.dumps(fields)))

    def _append(self, line: str) -> None:
        self._path.parent.mkdir(exist_ok=True)
        if self._path.exists() and self._path.stat().st_size > self._max_bytes:
            self._path.replace(copy_before(self._path))
        with self._path.open("a") as file:
            file.write(f"\n{line}")  # In front, so that a line that was cut spoils no other.


def read_crossings(
    path: Path, shape: tuple[int, ...]
) -> Iterator[tuple[CrossingRecord, Wait | None]]:
    """One that was read twice is yielded twice. A line that a power loss has cut is skipped."""
    for file in filter(Path.exists, (copy_before(path), path)):
        for line in file.read_bytes().splitlines():
            with suppress(ValueError, KeyError, TypeError, zlib.error):
                fields = json.loads(line)
                if wait := fields.get("wait"):
                    values = zlib.decompress(base64.b64decode(wait.pop("observations")))
                    wait = Wait(
                        **wait, observations=np.frombuffer(values, "<f4").reshape(-1, *shape)
                    )
                yield CrossingRecord(**fields["crossing"]), wait
