"""The one rule for every output: it replaces only a file of its own kind that we wrote."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from selective_replay.errors import InputError
from selective_replay.persistence.storage import write_file

HEAD_BYTES = 4096


class OutputKind(NamedTuple):
    """A kind of file, known by something in its head."""

    name: str
    mark: bytes

    def fits(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(re.search(self.mark, file.read(HEAD_BYTES)))

    def check(self, path: Path) -> None:
        """Call it before the work too, so that none is wasted."""
        try:
            if is_taken(path) and not self.fits(path):
                what = f", and is no {self.name} of ours" if self.name else ""
                raise InputError(f"{path} exists{what}: move it, or use another name")
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None

    def write(self, path: Path, data: bytes) -> None:
        self.check(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, data)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None


REPORT = OutputKind(
    "report", rb'"generator" content="selective_replay"|max-width: 76rem; margin: 0 auto;'
)
FAILURES = OutputKind("list of failures", rb'\A{\s*"format": \d+,\s*"settings": {\s*"[a-z]+\.')
LOG = OutputKind("log of episodes", rb"\Atask,episode,start,went,result\n")
TRACE = OutputKind("trace of steps", rb"\Atask,episode,time,distance,speed,action,risk,cause\n")
ANIMATION = OutputKind("animation", rb"(?s)\AGIF89a.*selective_replay")
RESULTS = OutputKind("experiment's result", rb'\A{"format":\d+,"title":')
NEW = OutputKind("", rb"(?!)")
"""What users go on to edit is never ours to replace."""


def write_new(files: Mapping[Path, bytes]) -> None:
    """Write all of them or, if one would replace something else, none. An equal file stays."""
    changed = {p: data for p, data in files.items() if not (p.is_file() and p.read_bytes() == data)}
    for path in changed:
        NEW.check(path)
    for path, data in changed.items():
        NEW.write(path, data)


def is_taken(path: Path) -> bool:
    """An empty file or folder holds nothing to lose."""
    if path.is_dir():
        return any(path.iterdir())
    return os.path.lexists(path) and not (path.is_file() and path.stat().st_size == 0)


def check_free(paths: Iterable[Path], owner: str) -> None:
    """Refuse a folder in which a new `owner` would write over something."""
    for path in paths:
        try:
            if is_taken(path):
                raise InputError(
                    f"{path} exists, and is not from {owner}: move it, or use another folder"
                )
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
