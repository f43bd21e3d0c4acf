"""What a drive showed: each pass, what the policy did or would have done there, and its clip."""

from contextlib import suppress
from functools import cached_property

from selective_replay.agent.agent import Agent
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.crossing.clip import Clip
from selective_replay.crossing.clip_file import read_clip
from selective_replay.errors import InputError
from selective_replay.evaluation.evaluate import agent_for
from selective_replay.run.crossing_log import clips_of, judged, passes_of
from selective_replay.run.folder import RunFolder
from selective_replay.vehicle.advice import CrossingRecord
from selective_replay.vehicle.clip_store import name_of


class RunCrossings:
    """A vehicle has noted its advice. A bag's crossings are judged by the policy in force now."""

    def __init__(self, folder: RunFolder, policy: OnnxPolicy | None = None) -> None:
        self.folder, self.settings = folder, folder.saved_settings()
        self._judge = policy if self.settings.bag.paths else None
        if self.settings.bag.paths and not policy:
            with suppress(InputError):
                self._judge = OnnxPolicy.read(folder.policy)
        self._files = clips_of(folder, self.settings).files()

    @cached_property
    def records(self) -> list[CrossingRecord]:
        max_risk, passes = self.settings.driver.max_risk, passes_of(self.folder, self.settings)
        return [
            each if each.would_go is not None and each.collides is None else each._replace(doubt="")
            for each in (judged(*logged, self._judge, max_risk) for logged in passes)
        ]

    def has_clip(self, record: CrossingRecord) -> bool:
        return name_of(record) in self._files

    def one(self, number: int) -> tuple[CrossingRecord, Clip]:
        """`number` is the report's, which counts from 1."""
        if not self.records:
            raise InputError(f"{self.folder.root} has no crossings: it is no run of a drive")
        if not 1 <= number <= len(self.records):
            raise InputError(f"there is no crossing {number}: use 1 to {len(self.records)}")
        if not self.has_clip(record := self.records[number - 1]):
            raise InputError(
                f"crossing {number} has no clip: none was recorded, or it has made room for "
                "others (see run.clips)"
            )
        return record, read_clip(self._files[name_of(record)])[0]

    def adviser(self) -> Agent | None:
        """Return who gives the advice that a bag's clip lacks."""
        return agent_for(self._judge, {}, self.settings) if self._judge else None
