"""The test episodes that a policy failed, as a file for `watch`."""

from pathlib import Path

from pydantic import BaseModel, Field

from selective_replay.persistence.outputs import FAILURES
from selective_replay.settings.documents import read_json

FORMAT = 1


class Episode(BaseModel):
    task: str
    """A built-in name, or a task file."""
    seed: int = Field(ge=0, lt=2**31)
    """SUMO's own."""
    result: str = ""


class Failures(BaseModel):
    format: int = FORMAT
    settings: dict[str, bool | float | str]
    """Those that decide how an episode goes."""
    episodes: list[Episode] = Field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Failures":
        return read_json(path, cls, FORMAT)

    def write(self, path: Path) -> None:
        FAILURES.write(path, self.model_dump_json(indent=1).encode() + b"\n")
