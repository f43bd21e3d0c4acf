"""A run's folder: what is where, who may write, and whether a command may go on from it."""

import fcntl
import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from selective_replay import SHARE
from selective_replay.agent.onnx_policy import name_of
from selective_replay.errors import InputError
from selective_replay.persistence.disk import Disk, is_saved, look_at
from selective_replay.persistence.outputs import REPORT, check_free, is_taken
from selective_replay.persistence.storage import Copy, Damaged, Unavailable, copy_before, write_file
from selective_replay.run.saved_settings import is_signed, read_settings, signed
from selective_replay.run.scores import Summary
from selective_replay.safety.policy_store import check_pin, look_at_record
from selective_replay.settings.model import Settings
from selective_replay.settings.traits import Trait

BASE = "base"
BASE_FOLDER = SHARE / BASE
"""The trained run that comes with the package."""
SUMMARY_FORMAT = 1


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
        self.risk = root / "coordinator" / "risk.json"
        self.ledger = root / "player" / "bags.db"
        self.gate = root / "gate" / "gate.safetensors"
        self.bag = root / "bag"
        self.merge = root / "learner" / "unfinished_merge.json"
        self.collision = root / "adapter" / "collision"
        self.crossings = root / "adapter" / "crossings.jsonl"
        self.recorded_crossings = root / "player" / "crossings.jsonl"
        self.clips = root / "adapter" / "clips"
        self.recorded_clips = root / "player" / "clips"

    @classmethod
    def named(cls, name_or_folder: str) -> "RunFolder":
        """Return the run that a user names as a policy or as `init_from`."""
        return cls(BASE_FOLDER if name_or_folder.lower() == BASE else Path(name_or_folder))

    @property
    def run(self) -> str:
        """The name by which the nodes know each other's messages. No two runs share a folder."""
        return hashlib.sha256(os.fsencode(self.root.resolve())).hexdigest()[:16]

    def owned_by(self, node: str) -> Path:
        """Return what to lock for a node that stores nothing, but must not run twice."""
        return self.root / node / "none"

    def holds_state(self) -> bool:
        return is_saved(self.memory) or is_saved(self.checkpoint)

    def holds_run(self) -> bool:
        """A policy is worth going on from, even if all other state is lost."""
        return self.holds_state() or (self.policy.exists() and self._is_ours())

    def _is_ours(self) -> bool:
        with suppress(OSError):
            return any(map(is_signed, (self.settings, copy_before(self.settings))))
        return False

    def saved_settings(self) -> Settings:
        try:
            if settings := look_at(self.settings, read_settings, quiet=True):
                return settings
            fault = f"there is no {self.settings}"
        except Damaged as error:
            fault = str(error)
        if self.holds_state():
            raise InputError(
                f"{fault}, so what the run has stored cannot be trusted: undo any edit, or copy "
                "the file from a new run of the same command"
            )
        raise InputError(f"{self.root} is not a run's folder: {fault}")

    def known_tasks(self) -> tuple[str, ...]:
        """Return the tasks that the run has simulated or inherited.

        A run on a vehicle, from bags or from a merge has a curriculum that it never went through.
        """
        saved = self.saved_settings()
        simulated = self.tests.parent.exists() or self.root == BASE_FOLDER
        return saved.tested_tasks if simulated else saved.evaluation.inherited_tasks

    def check_alike(self, settings: Settings, traits: Trait, verb: str) -> None:
        saved, given = self.saved_settings().flat(traits), settings.flat(traits)
        if needed := [f"{name}={value}" for name, value in saved.items() if value != given[name]]:
            raise InputError(f"to {verb} {self.root}, repeat its {' '.join(needed)}")

    def check_writable(self) -> None:
        if self.root.resolve().is_relative_to(BASE_FOLDER.resolve()):
            raise InputError(
                f"{self.root} comes with the package, and is read only: use another folder, "
                f"with init_from={BASE} to start from it"
            )

    def check_finished_merge(self) -> None:
        if self.merge.exists():
            raise InputError(
                f"{self.root} holds a merge that was stopped: repeat `memory merge` to finish it"
            )

    def check_earlier(self, settings: Settings) -> None:
        """Refuse an `init_from` that is of no use, unless this run no longer needs it."""
        has_weights = is_saved(self.checkpoint) or self.policy.exists()
        if settings.init_from and not (is_saved(self.memory) and has_weights):
            earlier = RunFolder.named(settings.init_from)
            for file in (earlier.memory, earlier.checkpoint):
                if not is_saved(file):
                    raise InputError(f"init_from should be a run's folder, but there is no {file}")
            earlier.check_finished_merge()
            earlier.check_alike(settings, Trait.MEANING | Trait.SHAPE, "start from")

    def policy_name(self) -> str:
        return name_of(self.policy.read_bytes()) if self.policy.is_file() else ""

    def forget_results(self) -> None:
        """Call it before the policy or the tasks change: the final scores are then not theirs."""
        with suppress(OSError):
            self.summary.unlink(missing_ok=True)
            if REPORT.fits(self.report):
                self.report.unlink()

    def write_summary(self, figures: Summary) -> Summary:
        summary = {"format": SUMMARY_FORMAT, **figures}
        try:
            write_file(self.summary, json.dumps(summary, indent=2).encode() + b"\n")
        except OSError as error:
            raise self._unwritable(error) from None
        return summary

    def lock(self, file: Path) -> Callable[[], None]:
        """Take the subfolder that holds `file`, until the process ends or calls the result."""
        self.check_writable()
        try:
            return _lock(file.parent, fcntl.LOCK_NB)
        except BlockingIOError:
            raise Unavailable(
                f"{self.root} is in use by another process: stop it, or use another folder"
            ) from None
        except OSError as error:
            raise self._unwritable(error) from None

    def check_settings(self, settings: Settings) -> None:
        """Refuse a folder that is someone else's, or settings that would misread its state."""
        self.check_writable()
        if not (self.holds_state() or self._is_ours()):
            files = self.settings, self.summary, self.metrics, self.report, self.policy
            check_free((*files, self.tests, self.ledger, self.gate), "a run")
        saved = self.saved_settings() if self.holds_run() else None
        if settings.bag.record and not (saved and saved.bag.record):
            self._check_own_bag()
        if saved:
            self._check_beginning(saved, settings)
            self._check_gate(saved, settings)
            self._check_meaning(saved, settings)

    def _check_own_bag(self) -> None:
        # Not every node can read bags.
        from selective_replay.datasets.rosbag2.recorder import is_a_runs_bag

        if is_taken(self.bag) and not (self._is_ours() and is_a_runs_bag(self.bag)):
            check_free([self.bag], "a run")

    def _check_beginning(self, saved: Settings, settings: Settings) -> None:
        before, now = (self.named(each.init_from).root.resolve() for each in (saved, settings))
        if settings.init_from and (not saved.init_from or before != now):
            began = f"from {saved.init_from}" if saved.init_from else "without init_from"
            raise InputError(
                f"{self.root} holds a run that began {began}: leave init_from out to go on, "
                "or use another folder"
            )

    def _check_gate(self, saved: Settings, settings: Settings) -> None:
        if settings.gate.enabled:
            check_pin(self.gate, self.policy)
        elif saved.gate.enabled:
            record = look_at_record(self.gate, self.policy)
            if record and record.pinned:
                raise InputError(
                    f"the policy in {self.root} is pinned, which needs gate.enabled=true: "
                    "keep the gate on, or use `policy unpin` first"
                )

    def _check_meaning(self, saved: Settings, settings: Settings) -> None:
        if bool(saved.bag.paths) != bool(settings.bag.paths):
            raise InputError(
                f"{self.root} holds a run {'from' if saved.bag.paths else 'without'} bags: "
                f"use another folder, with init_from={self.root} to start from it"
            )
        if is_taken(self.bag) and saved.bag.storage != settings.bag.storage:
            raise InputError(f"{self.bag} is {saved.bag.storage}: repeat bag.storage to go on")
        before, changeable = saved.flat(), Settings.names(Trait.CHANGEABLE)
        for name, value in settings.flat().items():
            if value != before[name] and name not in changeable:
                raise InputError(
                    f"{self.root} holds a run with {name}={before[name]}, not {value}: "
                    "leave that setting out to go on, or use another folder"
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
        self.check_writable()
        release = _lock(self.root)
        try:
            self.check_settings(settings)
            copy, text = copy_before(self.settings), signed(settings)
            if disk.load(self.settings, read_settings) != settings:
                write_file(self.settings, text, Copy.SAME)
            elif not (self.settings.exists() and copy.exists() and copy.read_bytes() == text):
                disk.save(self.settings, partial(self._complete, text))
        except OSError as error:
            raise self._unwritable(error) from None
        finally:
            release()

    def _complete(self, text: bytes) -> None:
        """The user's comments stay."""
        write_file(copy_before(self.settings), text)
        if not self.settings.exists():
            write_file(self.settings, text)

    def _unwritable(self, error: OSError) -> Unavailable:
        return Unavailable(f"cannot write in {self.root}: {error.strerror}")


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
