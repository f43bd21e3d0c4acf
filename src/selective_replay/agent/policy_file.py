"""A run's policy.onnx, which is never replaced by an older policy without a copy being kept."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from selective_replay.persistence.disk import Disk
from selective_replay.persistence.storage import write_file


def name_of(model: bytes) -> str:
    """A restarted learner may use a version's number again, so policies go by their bytes."""
    return hashlib.sha256(model).hexdigest()[:16]


def replace_policy(file: Path, model: bytes, is_known: Callable[[bytes], bool], disk: Disk) -> None:
    """`is_known` tells whether the file holds a policy that the new one follows from."""
    old = file.read_bytes() if file.exists() else b""
    if old == model:
        return
    if old and not is_known(old):
        write_file(kept := file.with_stem(f"{file.stem}.kept-{name_of(old)[:8]}"), old)
        disk.note(kept, f"{file} did not follow from the run's state, and is kept as {kept.name}")
    write_file(file, model)
