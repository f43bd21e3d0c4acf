"""A run's crossings, one JSON line each. The newest are kept, in this file and its copy before."""

import base64
import json
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selective_replay.agent.agent import ACTION_OF_MANOEUVRE, BETTER_TO_WAIT, TOO_RISKY
from selective_replay.agent.encoders import ENCODERS
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.crossing.actions import BRAKE, GO, Decision
from selective_replay.persistence.disk import Disk
from selective_replay.persistence.storage import copy_before
from selective_replay.run.folder import RunFolder
from selective_replay.safety.shield import shield_for
from selective_replay.settings.model import Settings
from selective_replay.vehicle.accounts import collisions_of
from selective_replay.vehicle.advice import COLLIDED, Advice, CrossingRecord, counts_of
from selective_replay.vehicle.clip_store import ClipStore, name_of
from selective_replay.vehicle.moments import Moment

ONBOARD_BYTES, BAG_BYTES = 4 * 2**20, 32 * 2**20
MOST_OPEN = 64
"""A record is replaced within seconds, if at all, so only the newest need be remembered."""
VETOED = "the shield would not allow going"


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


def judged(
    crossing: CrossingRecord, wait: Wait | None, policy: OnnxPolicy | None, max_risk: float
) -> CrossingRecord:
    """Return a recorded crossing with the advice that a policy would have given."""
    if not (wait and policy):
        return crossing
    prediction = policy.predict(wait.observations)
    actions = prediction.best_actions(max_risk).tolist()
    if policy.space.closed_loop:
        actions = [ACTION_OF_MANOEUVRE[each] for each in actions]
    risks = np.full(len(actions), np.nan) if prediction.risk is None else prediction.risk
    advice = []
    for time, action, risk, veto in zip(
        wait.times, actions, risks.tolist(), wait.vetoes, strict=True
    ):
        reason = VETOED if action == GO else TOO_RISKY if risk >= max_risk else BETTER_TO_WAIT
        decision = Decision(BRAKE if veto else action, reason=reason, risk=risk)
        advice.append(Advice(time, decision))
    return crossing.with_advice(advice, wait.times, wait.collisions)


class CrossingLog:
    def __init__(self, path: Path, disk: Disk, max_bytes: int) -> None:
        self._path, self._disk, self._max_bytes = path, disk, max_bytes
        self._before, self._newer = Counter[str](), Counter[str]()
        self._open: dict[str, tuple[Counter[str], str]] = {}
        for file, counts in ((copy_before(path), self._before), (path, self._newer)):
            with suppress(OSError):
                for crossing, _ in _read(file, None):
                    self._count(crossing, counts)

    def counts(self) -> dict[str, int]:
        """Of all that the log holds, which is what a report lists."""
        return counts_of((self._before + self._newer).elements())

    def add(self, crossing: CrossingRecord, wait: Wait | None = None) -> None:
        """It does not wait for the disk, since a vehicle's adapter calls it."""
        fields: dict[str, Any] = {"crossing": crossing._asdict()}
        if wait:
            packed = zlib.compress(wait.observations.astype("<f4").tobytes(), 1)
            fields["wait"] = wait._asdict() | {"observations": base64.b64encode(packed).decode()}
        self._disk.save(self._path, lambda: self._append(json.dumps(fields)))
        self._count(crossing, self._newer)

    def _count(self, crossing: CrossingRecord, counts: Counter[str]) -> None:
        if replaced := self._open.pop(crossing.key, None):
            replaced[0][replaced[1]] -= 1
        counts[crossing.result] += 1
        self._open[crossing.key] = counts, crossing.result
        if len(self._open) > MOST_OPEN:
            del self._open[next(iter(self._open))]

    def _append(self, line: str) -> None:
        self._path.parent.mkdir(exist_ok=True)
        if self._path.exists() and self._path.stat().st_size > self._max_bytes:
            self._path.replace(copy_before(self._path))
            self._before, self._newer = self._newer, Counter()
        with self._path.open("a") as file:
            file.write(f"\n{line}")  # In front, so that a line that was cut spoils no other.


Logged = tuple[CrossingRecord, Wait | None]


def clips_of(folder: RunFolder, settings: Settings) -> ClipStore:
    return ClipStore(folder.recorded_clips if settings.bag.paths else folder.clips)


def passes_of(folder: RunFolder, settings: Settings) -> list[Logged]:
    """Return each pass of a run once, in the order by which the report numbers them."""
    file = folder.recorded_crossings if settings.bag.paths else folder.crossings
    logged = {name_of(each[0]): each for each in read_crossings(file, settings.space.shape)}
    others = sorted(clips_of(folder, settings).records_but(set(logged)), key=lambda e: e.went)
    first = next((crossing.went for crossing, _ in logged.values()), 0.0)
    return [
        *((each, None) for each in others if each.went < first),
        *logged.values(),
        *((each, None) for each in others if each.went >= first),
    ]


def read_crossings(path: Path, shape: tuple[int, ...]) -> Iterator[Logged]:
    """One that was read twice is yielded twice. A line that a power loss has cut is skipped."""
    for file in filter(Path.exists, (copy_before(path), path)):
        yield from _read(file, shape)


def _read(file: Path, shape: tuple[int, ...] | None) -> Iterator[Logged]:
    """Without a `shape`, the waits are left out."""
    for line in file.read_bytes().splitlines():
        with suppress(ValueError, KeyError, TypeError, zlib.error):
            fields, wait = json.loads(line), None
            if shape is not None and (own := fields.get("wait")):
                values = zlib.decompress(base64.b64decode(own.pop("observations")))
                wait = Wait(**own, observations=np.frombuffer(values, "<f4").reshape(-1, *shape))
            crossing = CrossingRecord(**fields["crossing"])
            # Earlier releases wrote no result.
            yield crossing._replace(result=COLLIDED) if crossing.crashed else crossing, wait
