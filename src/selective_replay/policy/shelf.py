"""The policies that have been in force, and the verdicts on all candidates, on disk."""

import hashlib
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from selective_replay.disk import Disk, copy_before, look_at
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.storage import Damaged, State, pack, read_state, write_atomically

FORMAT = 1
MAX_VERDICTS = 200


def name_of(model: bytes) -> str:
    """A restarted learner may use a version's number again, so policies go by their bytes."""
    return hashlib.sha256(model).hexdigest()[:16]


@dataclass
class Record:
    versions: dict[str, int] = field(default_factory=dict)
    """Of the kept policies, by name, in the order in which they first came into force."""
    in_force: str = ""
    best: str = ""
    pinned: bool = False
    verdicts: list[State] = field(default_factory=list)


def _read_record(path: Path) -> Record:
    return Record(**read_state(path, FORMAT)["record"])


def look_at_record(path: Path) -> Record | None:
    return look_at(path, _read_record)


class Shelf:
    def __init__(self, path: Path, policy_file: Path, disk: Disk, keep: int) -> None:
        self._path, self._policy_file, self._disk, self._keep = path, policy_file, disk, keep
        self.record = record = disk.load(path, _read_record) or Record()
        self._saved = asdict(record)
        found = {name: disk.load(self._file(name), _read_model) for name in record.versions}
        self._models = {name: model for name, model in found.items() if model}
        record.versions = {name: record.versions[name] for name in self._models}
        if record.in_force not in self._models:
            record.in_force = next(reversed(self._models), "")
        if record.best not in self._models:
            record.best = record.in_force
        self._exported = ""

    def policy(self, name: str) -> OnnxPolicy:
        return OnnxPolicy(self._models[name])

    def put_in_force(self, policy: OnnxPolicy, best: bool) -> None:
        record, name = self.record, name_of(policy.model)
        self._models[name], record.versions[name] = policy.model, policy.version
        record.in_force, record.best = name, name if best else record.best
        for old in list(record.versions)[: -self._keep]:
            if old not in (record.in_force, record.best):
                del record.versions[old], self._models[old]

    def note(self, verdict: State) -> None:
        self.record.verdicts = [*self.record.verdicts[1 - MAX_VERDICTS :], verdict]

    def save(self) -> None:
        if asdict(self.record) != self._saved:
            self._disk.save(self._path, self._write)
        if (name := self.record.in_force) != self._exported:
            export = partial(write_atomically, self._policy_file, self._models[name])
            self._exported = name if self._disk.save(self._policy_file, export) else ""

    def _write(self) -> None:
        for name, model in self._models.items():
            if not self._file(name).exists():
                write_atomically(self._file(name), model)
        record = asdict(self.record)
        state = pack({"format": FORMAT, "record": record})
        write_atomically(self._path, state, copy_before(self._path))
        needed = self._saved["versions"] | record["versions"]  # The copy before needs its own.
        self._saved = record
        for file in self._path.parent.glob(f"{'[0-9a-f]' * 16}.onnx"):
            if file.stem not in needed:
                file.unlink()

    def _file(self, name: str) -> Path:
        return self._path.with_name(f"{name}.onnx")


def _read_model(file: Path) -> bytes:
    model = file.read_bytes()
    if name_of(model) != file.stem:
        raise Damaged(file, "its hash is not its name")
    return model
