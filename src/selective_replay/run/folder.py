"""A run's folder: what is where, who may write, and whether a command may go on from it."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING

from selective_replay.errors import InputError
from selective_replay.run.scores import Summary
from selective_replay.settings import Settings, load_settings, parameter_file
from selective_replay.storage import write_atomically

if TYPE_CHECKING:
    from filelock import BaseFileLock

# What may differ when a run goes on. The rest shapes the stored state or what it means.
MAY_CHANGE = (
    "init_from",
    "bag.",
    "vehicle.",
    "curriculum.",
    "evaluation.",
    "run.",
    "sim.backend",
    "learner.device",
    "learner.threads",
)
# What an earlier run's weights and rows depend on.
INHERITED = (
    *(f"memory.{name}" for name in ("strategy", "fifo", "episodic", "budget", "precision")),
    "memory.coverage_",
    "memory.unfinished_rows",
    *(f"learner.{name}" for name in ("hidden", "discount", "n_step")),
    "driver.encoder",
    "reward.",
)
SUMMARY_FORMAT = 1


def default_folder(command: str, settings: Settings) -> Path:
    """Return a folder that the same command finds again, and that other settings do not."""
    changed = settings.model_dump(mode="json", exclude_defaults=True, exclude={"run"})
    digest = hashlib.sha256(json.dumps(changed).encode()).hexdigest()
    return Path("runs") / (f"{command}-{digest[:6]}" if changed else command)


class RunFolder:
    def __init__(self, root: Path) -> None:
        self.root = root = root.expanduser()
        self.settings = root / "settings.yaml"
        self.summary = root / "summary.json"
        self.metrics = root / "metrics.csv"
        self.policy = root / "policy.onnx"
        self.memory = root / "memory" / "memory.db"
        self.checkpoint = root / "learner" / "checkpoint.safetensors"
        self.tests = root / "coordinator" / "tests.json"
        self.ledger = root / "player" / "bags.db"
        self.bag = root / "bag"

    def earlier(self, settings: Settings) -> "RunFolder":
        """Return the run to start from: that of `init_from`, or else this one."""
        if not settings.init_from or (self.memory.exists() and self.checkpoint.exists()):
            return self
        earlier = RunFolder(Path(settings.init_from))
        for file in (earlier.settings, earlier.memory, earlier.checkpoint):
            if not file.is_file():
                raise InputError(f"init_from should be a run's folder, but there is no {file}")
        before = load_settings(earlier.settings).flat()
        given = settings.flat().items()
        if needed := [
            f"{n}={before[n]}" for n, v in given if n.startswith(INHERITED) and v != before[n]
        ]:
            raise InputError(f"to start from {earlier.root}, repeat its {' '.join(needed)}")
        return earlier

    def write_summary(self, figures: Summary) -> Summary:
        summary = {"format": SUMMARY_FORMAT, **figures}
        write_atomically(self.summary, json.dumps(summary, indent=2).encode() + b"\n")
        return summary

    def lock(self, file: Path) -> "BaseFileLock":
        """Take the subfolder that holds `file`, until the lock is released or the process ends."""
        lock = _lock_of(file.parent)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except TimeoutError:
            raise InputError(
                f"{self.root} is in use by another process: stop it, or use another folder"
            ) from None
        except OSError as error:
            raise InputError(f"cannot write in {self.root}: {error.strerror}") from None
        return lock

    def check_settings(self, settings: Settings) -> None:
        """Refuse settings that would give the saved state another meaning."""
        if not (self.settings.exists() and (self.memory.exists() or self.checkpoint.exists())):
            return
        saved = load_settings(self.settings)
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
        if settings.bag.paths:
            return
        *whole, (task, episodes) = saved.curriculum.stages()
        stages = settings.curriculum.stages()
        at_last = stages[len(whole) : len(whole) + 1]
        if stages[: len(whole)] != whole or not any(
            t == task and n >= episodes for t, n in at_last
        ):
            raise InputError(
                f"{self.root} holds a run with another curriculum, which may only be extended "
                f"at its end: see {self.settings}, or use another folder"
            )

    def adopt(self, settings: Settings) -> None:
        """Record the settings as the run's. Every node does, so any of them can run alone."""
        with _lock_of(self.root):
            self.check_settings(settings)
            write_atomically(self.settings, parameter_file(settings.flat()).encode())


def _lock_of(folder: Path) -> "BaseFileLock":
    from filelock import FileLock  # It loads asyncio and ssl, which the driver can do without.

    return FileLock(folder / ".lock")
