"""Keeping the passes of a run's bags for its report: a line of the log and a clip for each."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.crossing.clip_file import clip_bytes
from selective_replay.errors import InputError
from selective_replay.persistence.disk import Disk
from selective_replay.run.crossing_log import BAG_BYTES, CrossingLog, Wait, judged, wait_of
from selective_replay.run.folder import RunFolder
from selective_replay.settings.model import Settings
from selective_replay.vehicle.accounts import Account
from selective_replay.vehicle.advice import CrossingRecord
from selective_replay.vehicle.clip_store import ClipStore


class NotedPass(NamedTuple):
    """It is small enough for a worker to hold those of a whole drive."""

    record: CrossingRecord
    wait: Wait | None
    clip: bytes

    @classmethod
    def of(cls, account: Account, settings: Settings) -> "NotedPass":
        record, clip = account.record, account.clip
        data = clip_bytes(clip, record._asdict()) if clip and settings.run.clips else b""
        return cls(record, wait_of(account.moments, settings), data)


class RecordedPasses:
    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        self._settings, self._folder, self._disk = settings, folder, Disk()
        self._log = CrossingLog(folder.recorded_crossings, self._disk, BAG_BYTES)
        self._clips = ClipStore.within(folder.recorded_clips, settings.run)
        self._policy: OnnxPolicy | None = None

    def begin_bag(self) -> None:
        """The policy so far tells which clips are of a disagreement, and so are kept longer."""
        with suppress(InputError):
            self._policy = OnnxPolicy.read(self._folder.policy)

    def add(self, noted: NotedPass) -> None:
        record, wait, clip = noted
        self._log.add(record, wait)
        record = judged(record, wait, self._policy, self._settings.driver.max_risk)
        self._disk.save(self._clips.folder, partial(self._clips.add, record, clip))
