"""The policies that have been in force, and the verdicts on all candidates, on disk."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from selective_replay.agent.onnx_policy import OnnxPolicy, name_of, replace_policy
from selective_replay.errors import InputError
from selective_replay.persistence import storage
from selective_replay.persistence.disk import Disk, look_at
from selective_replay.persistence.storage import Copy, Damaged, State

FORMAT = 1
MAX_VERDICTS = 200
_MODELS = f"{'[0-9a-f]' * 16}.onnx"


@dataclass
class GateRecord:
    versions: dict[str, int] = field(default_factory=dict)
    """Of the kept policies, by name, in the order in which they first came into force."""
    in_force: str = ""
    best: str = ""
    pinned: bool = False
    verdicts: list[State] = field(default_factory=list)


def _read_record(path: Path) -> GateRecord:
    return GateRecord(**storage.read_state(path, FORMAT)["record"])


def look_at_record(path: Path, policy_file: Path) -> GateRecord | None:
    """Return what a gate would start from, and change nothing."""
    record = None
    with suppress(Damaged):
        record = look_at(path, _read_record, quiet=True)
    return _repaired(record, path, policy_file)


def check_pin(path: Path, policy_file: Path) -> None:
    record = look_at_record(path, policy_file)
    if record and record.pinned:
        copies = path.with_name(f"{record.in_force}.onnx"), policy_file
        if record.in_force not in (name_of(each.read_bytes()) for each in copies if each.exists()):
            raise InputError(
                f"the pinned policy {record.versions[record.in_force]} is lost: restore "
                f"{policy_file}, or choose again with `policy rollback --to` or `policy unpin`"
            )


def _repaired(record: GateRecord | None, path: Path, policy_file: Path) -> GateRecord | None:
    """Where the record may have lost a person's order, pin the policy that was last in force."""
    exported = name_of(policy_file.read_bytes()) if policy_file.exists() else ""
    if record:
        names = list(record.versions)
        # Release 0.1.0 kept the record before the last as its copy.
        if exported in takewhile(record.in_force.__ne__, names) and not _is_whole(path):
            return replace(record, in_force=exported, best=exported, pinned=True)
        return record
    versions = {}
    for file in path.parent.glob(_MODELS):
        with suppress(InputError):
            versions[file.stem] = OnnxPolicy(_read_model(file)).version
    if not (versions and exported):
        return None
    ordered = dict(sorted(versions.items(), key=lambda item: item[1]))
    try:
        ordered.setdefault(exported, OnnxPolicy.read(policy_file).version)
    except InputError:
        return None
    return GateRecord(ordered, exported, exported, pinned=True)


def _is_whole(path: Path) -> bool:
    with suppress(Damaged, FileNotFoundError):
        return bool(_read_record(path))
    return False


class PolicyStore:
    def __init__(self, path: Path, policy_file: Path, disk: Disk, keep: int) -> None:
        self._path, self._policy_file, self._disk, self._keep = path, policy_file, disk, keep
        stored = disk.load(path, _read_record)
        self.record = record = _repaired(stored, path, policy_file) or GateRecord()
        if record.pinned and record != stored:
            disk.say(f"{path} was lost, so the policy in force is pinned until `policy unpin`")
        files = [path, storage.copy_before(path), *map(self._file, record.versions)]
        found = {name: disk.load(self._file(name), _read_model) for name in record.versions}
        if policy_file.exists() and name_of(model := policy_file.read_bytes()) in found:
            found[name_of(model)] = model
        whole = all(map(Path.exists, files)) and path.read_bytes() == files[1].read_bytes()
        self._saved = asdict(record) if whole or not record.versions else None
        self._models = {name: model for name, model in found.items() if model}
        if record.in_force not in self._models:
            # Those after it may have been rolled back from.
            earlier = list(takewhile(record.in_force.__ne__, record.versions))
            record.in_force = next((name for name in earlier[::-1] if name in self._models), "")
        record.versions = {name: record.versions[name] for name in self._models}
        if record.best not in self._models:
            record.best = record.in_force
        self._exported = ""
        self._own, self._dropped = set(found), set[str]()

    def policy(self, name: str) -> OnnxPolicy:
        return OnnxPolicy(self._models[name])

    def put_in_force(self, policy: OnnxPolicy, best: bool) -> None:
        record, name = self.record, name_of(policy.model)
        self._models[name], record.versions[name] = policy.model, policy.version
        record.in_force, record.best = name, name if best else record.best
        for old in list(record.versions)[: -self._keep]:
            if old not in (record.in_force, record.best):
                del record.versions[old], self._models[old]
                self._dropped.add(old)

    def note(self, verdict: State) -> None:
        self.record.verdicts = [*self.record.verdicts[1 - MAX_VERDICTS :], verdict]

    def save(self) -> None:
        if asdict(self.record) != self._saved and not self._disk.save(self._path, self._write):
            return
        if (name := self.record.in_force) and name != self._exported:
            self._exported = name if self._disk.save(self._policy_file, self._export) else ""

    def _export(self) -> None:
        model = self._models[self.record.in_force]
        known = self._own | {self._exported}
        replace_policy(self._policy_file, model, lambda old: name_of(old) in known, self._disk)

    def _write(self) -> None:
        for name, model in self._models.items():
            if not self._file(name).exists():
                storage.write_file(self._file(name), model)
        record = asdict(self.record)
        storage.write_state(self._path, {"record": record}, FORMAT, Copy.SAME)
        self._saved = record
        for file in self._path.parent.glob(_MODELS):
            if file.stem in self._dropped and file.stem not in self._models:
                file.unlink()
        self._dropped.clear()

    def _file(self, name: str) -> Path:
        return self._path.with_name(f"{name}.onnx")


def _read_model(file: Path) -> bytes:
    model = file.read_bytes()
    if name_of(model) != file.stem:
        raise Damaged(file, "its hash is not its name")
    return model
