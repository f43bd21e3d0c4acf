"""A run's folder: what is where, who may write, and whether a command may go on from it."""

import fcntl
import hashlib
import json
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from selective_replay.disk import Disk, is_saved
from selective_replay.documents import flatten, validate
from selective_replay.errors import InputError
from selective_replay.run.scores import Summary
from selective_replay.settings import Settings, load_settings, parameter_file, strategy_preset
from selective_replay.storage import Damaged, Unavailable, write_atomically

# What may differ when a run goes on. The rest shapes the stored state or what it means.
MAY_CHANGE = (
    "init_from",
    "bag.",
    "vehicle.",
    "curriculum.",
    "evaluation.",
    "run.",
    "sim.backend",
    "sim.speed",
    "learner.device",
    "learner.threads",
    "learner.save_every",
    *(f"driver.{name}" for name in ("exploration", "max_scene_age", "shield")),
    *(f"gate.{name}" for name in ("enabled", "share", "crash_weight", "tolerance", "keep")),
)
# What gives stored rows their meaning. An earlier run's weights also need the same network.
MEANING = (
    "memory.strategy",
    "learner.discount",
    "learner.n_step",
    "driver.encoder",
    "environment.shape",
    "environment.actions",
    "reward.",
)
INHERITED = (*MEANING, "learner.hidden", "gate.rows")
SUMMARY_FORMAT = 1


def default_folder(command: str, settings: Settings) -> Path:
    """Return a folder that the same command finds again, and that other settings do not."""
    if settings.onboard:  # A vehicle has one life, whatever is tuned along the way.
        return Path("runs/onboard")
    changed = settings.model_dump(mode="json", exclude_defaults=True, exclude={"run"})
    _drop_implied(changed, settings)
    digest = hashlib.sha256(json.dumps(changed).encode()).hexdigest()
    return Path("runs") / (f"{command}-{digest[:6]}" if changed else command)


def _drop_implied(changed: dict[str, Any], settings: Settings) -> None:
    """What follows from the strategy is no change of its own."""
    implied = strategy_preset(settings.memory.strategy)
    given, defaults = settings.flat(), validate(Settings, implied).flat()
    for name in implied.keys() - {"memory.strategy"}:
        group, key = name.split(".")
        if given[name] == defaults[name] and group in changed:
            changed[group].pop(key, None)
            if not changed[group]:
                del changed[group]


class RunFolder:
    def __init__(self, root: Path) -> None:
        self.root = root = root.expanduser()
        self.settings = root / "settings.yaml"
        self.summary = root / "summary.json"
        self.metrics = root / "metrics.csv"
        self.report = root / "report.html"
        self.policy = root / "policy.onnx"
        self.memory = root / "memory" / "memory.db"
        self.checkpoint = root / "learner" / "checkpoint.safetensors"
        self.tests = root / "coordinator" / "tests.json"
        self.ledger = root / "player" / "bags.db"
        self.gate = root / "gate" / "gate.safetensors"
        self.bag = root / "bag"
        self.collision = root / "adapter" / "collision"

    @property
    def run(self) -> str:
        """The name by which the nodes know each other's messages. No two runs share a folder."""
        return hashlib.sha256(os.fsencode(self.root.resolve())).hexdigest()[:16]

    def owned_by(self, node: str) -> Path:
        """Return what to lock for a node that stores nothing, but must not run twice."""
        return self.root / node / "none"

    def holds_state(self) -> bool:
        return is_saved(self.memory) or is_saved(self.checkpoint)

    def saved_settings(self) -> Settings:
        if not self.settings.is_file():
            raise InputError(f"{self.root} is not a run's folder: there is no {self.settings}")
        return _read_settings(self.settings)

    def with_own_strategy(self, settings: Settings) -> Settings:
        """Unless a strategy was asked for, keep that of the saved run, or of `init_from`."""
        if "strategy" in settings.memory.model_fields_set:
            return settings
        earlier = RunFolder(Path(settings.init_from or self.root))
        for folder in filter(RunFolder.holds_state, (self, earlier)):
            with suppress(InputError):  # The checks that follow say what is wrong with it.
                strategy = folder.saved_settings().memory.strategy
                given = flatten(Settings, settings.model_dump(exclude_unset=True))
                return validate(
                    Settings, strategy_preset(strategy) | given | {"memory.strategy": strategy}
                )
        return settings

    def check_alike(self, settings: Settings, names: tuple[str, ...], verb: str) -> None:
        before, given = self.saved_settings().flat(), settings.flat().items()
        if needed := [
            f"{n}={before[n]}" for n, v in given if n.startswith(names) and v != before[n]
        ]:
            raise InputError(f"to {verb} {self.root}, repeat its {' '.join(needed)}")

    def check_earlier(self, settings: Settings) -> None:
        """Refuse an `init_from` that is of no use, unless this run no longer needs it."""
        if settings.init_from and not (is_saved(self.memory) and is_saved(self.checkpoint)):
            earlier = RunFolder(Path(settings.init_from))
            for file in (earlier.memory, earlier.checkpoint):
                if not is_saved(file):
                    raise InputError(f"init_from should be a run's folder, but there is no {file}")
            earlier.check_alike(settings, INHERITED, "start from")

    def write_summary(self, figures: Summary) -> Summary:
        summary = {"format": SUMMARY_FORMAT, **figures}
        try:
            write_atomically(self.summary, json.dumps(summary, indent=2).encode() + b"\n")
        except OSError as error:
            raise self._unwritable(error) from None
        return summary

    def lock(self, file: Path) -> Callable[[], None]:
        """Take the subfolder that holds `file`, until the process ends or calls the result."""
        try:
            return _lock(file.parent, fcntl.LOCK_NB)
        except BlockingIOError:
            raise Unavailable(
                f"{self.root} is in use by another process: stop it, or use another folder"
            ) from None
        except OSError as error:
            raise self._unwritable(error) from None

    def check_settings(self, settings: Settings) -> None:
        """Refuse settings that would give the saved state another meaning."""
        if not (self.settings.exists() and self.holds_state()):
            return
        try:
            saved = self.saved_settings()
        except Damaged:
            return
        if bool(saved.bag.paths) != bool(settings.bag.paths):
            raise InputError(
                f"{self.root} holds a run {'from' if saved.bag.paths else 'without'} bags: "
                f"use another folder, with init_from={self.root} to start from it"
            )
        if self.bag.exists() and saved.bag.storage != settings.bag.storage:
            raise InputError(f"{self.bag} is {saved.bag.storage}: repeat bag.storage to go on")
        before = saved.flat()
        for name, value in settings.flat().items():
            if value != before[name] and not name.startswith(MAY_CHANGE):
                raise InputError(
                    f"{self.root} holds a run with {name}={before[name]}, not {value}: "
                    "repeat its settings to go on, or use another folder"
                )
        if settings.bag.paths or settings.onboard or saved.onboard:
            return
        if not settings.curriculum.extends(saved.curriculum):
            raise InputError(
                f"{self.root} holds a run with another curriculum, which may only be extended "
                f"at its end: see {self.settings}, or use another folder"
            )

    def adopt(self, settings: Settings, disk: Disk) -> None:
        """Record the settings as the run's. Every node does, so any of them can run alone."""
        release = _lock(self.root)
        try:
            self.check_settings(settings)
            if disk.load(self.settings, _read_settings) != settings:
                write_atomically(self.settings, _signed(parameter_file(settings.flat()).encode()))
        except OSError as error:
            raise self._unwritable(error) from None
        finally:
            release()

    def _unwritable(self, error: OSError) -> Unavailable:
        return Unavailable(f"cannot write in {self.root}: {error.strerror}")


def _signed(text: bytes) -> bytes:
    """A file that was cut short would be valid YAML, for other settings."""
    return text + b"# crc32 %08x: to change anything, make a copy.\n" % zlib.crc32(text)


def _read_settings(path: Path) -> Settings:
    data = path.read_bytes()
    if _signed(data.rpartition(b"# crc32 ")[0]) != data:
        raise Damaged(path, "its checksum is wrong")
    return load_settings(path)


def _lock(folder: Path, options: int = 0) -> Callable[[], None]:
    """Lock the folder itself, which works on a disk that is full or read-only too."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | options)
    except OSError:
        os.close(descriptor)
        raise
    return lambda: os.close(descriptor)
