"""A policy file: an ONNX network whose metadata says how to use it."""

import hashlib
import json
import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selective_replay.agent.encoders import ENCODERS
from selective_replay.crossing.manoeuvres import Manoeuvre
from selective_replay.errors import InputError
from selective_replay.persistence.disk import Disk
from selective_replay.persistence.storage import check_format, write_file
from selective_replay.settings.sections import EnvironmentSettings
from selective_replay.settings.spaces import (
    MAX_POLICY_BYTES,
    NO_ENCODER,
    Space,
    driving_space,
    plain_space,
)

FORMAT = 1
INPUT = "observation"
OUTPUT = "q_values"
RISK, RISKS, OBJECT_RISKS = "risk", "risks", "object_risks"
REVOCABLE, UNDER_WAY = 8.0, 20.0
"""The risk of going to the end overstates that of a driver who can still brake, which avoids most
of those collisions. So it accepts this many times `max_risk`, and more once it is under way and
could still stand safely after another moment."""
DOUBT = np.array([1.0, 1.0, 2.0, 1.0])
"""A factor on each manoeuvre's risk, where none is safe. A creep is chosen anew at each step, so
it goes further than its risk allows for, and ends in a lane."""


def policy_metadata(space: Space, version: int) -> dict[str, str]:
    return {
        "selective_replay.format": str(FORMAT),
        "selective_replay.version": str(version),
        "selective_replay.encoder": json.dumps(_encoding(space)),
        "selective_replay.actions": json.dumps(space.actions),
    }


def _encoding(space: Space) -> dict[str, object]:
    if space.encoder == NO_ENCODER:
        return {"name": NO_ENCODER, "shape": list(space.shape)}
    return {"name": space.encoder, **ENCODERS[space.encoder].settings}


class Prediction(NamedTuple):
    q_values: np.ndarray
    risk: np.ndarray | None = None
    """The chance that going now, and on to the end, collides. Not all policies predict it."""
    risks: np.ndarray | None = None
    """The same for each manoeuvre, from a policy that decides at every step."""
    object_risks: np.ndarray | None = None
    """The part of `risk` that is due to each row of the observation."""

    def best_actions(
        self, max_risk: float, final: bool = False, under_way: bool = False
    ) -> np.ndarray:
        """Return the greedy actions under `max_risk`.

        With `final`, a `go` cannot be taken back. `under_way` is for a vehicle that is going and
        has left its line: to stop it for a slight doubt would strand it in the junction.
        """
        best = self.q_values.argmax(axis=1)
        if self.risk is None:
            return best
        if self.risks is None:
            return np.where(self.risk < max_risk, best, 1 + self.q_values[:, 1:].argmax(axis=1))
        safe = self.risks < max_risk
        # Where no manoeuvre is safe, the least risk is all that counts.
        least = (self.risks * DOUBT).argmin(axis=1)
        best = np.where(safe[:, Manoeuvre.BRAKE] | final, Manoeuvre.BRAKE, least)
        if not final:
            can_stand = safe[:, Manoeuvre.ADVANCE]
            accepted = np.where(
                can_stand & under_way, UNDER_WAY, REVOCABLE * (can_stand | under_way)
            )
            best[self.risk < accepted * max_risk] = Manoeuvre.ADVANCE
        best[safe[:, Manoeuvre.GO]] = Manoeuvre.GO
        return best


class OnnxPolicy:
    """A policy that is known to load, to fit our encoder and actions, and to give finite values."""

    def __init__(self, model: bytes, origin: str = "the policy") -> None:
        if len(model) > MAX_POLICY_BYTES:
            raise InputError(f"{origin} is larger than the limit of {MAX_POLICY_BYTES >> 20} MiB")
        self.model, self._origin = model, origin
        try:
            self._session = _session(model)
        except Exception:  # onnxruntime's errors have no common base.
            raise InputError(f"{origin} is not an ONNX model: give a run's policy.onnx") from None
        self._read_metadata(origin)
        self._try_out(origin)

    def __reduce__(self) -> tuple[object, tuple[bytes]]:
        """For worker processes, each of which loads a model once."""
        return _loaded, (self.model,)

    @classmethod
    def read(cls, path: Path) -> "OnnxPolicy":
        try:
            with path.open("rb") as file:
                return cls(file.read(MAX_POLICY_BYTES + 1), str(path))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None

    def predict(self, observations: np.ndarray) -> Prediction:
        space, count = self.space, len(observations)
        outputs: dict[str, tuple[tuple[int, ...], str]] = {}
        outputs[OUTPUT] = (count, len(space.actions)), "one value for each action"
        if space.risks:
            outputs[RISK] = (count,), "one risk for each observation"
        if space.closed_loop:
            outputs[RISKS] = (count, space.risks), "one risk for each manoeuvre"
            outputs[OBJECT_RISKS] = (count, space.shape[0]), "one risk for each object"
        try:
            found = self._session.run(list(outputs), {INPUT: observations})
        except Exception:
            raise InputError(f"{self._origin} does not run on its encoder's observations") from None
        for values, (shape, meaning) in zip(found, outputs.values(), strict=True):
            if np.shape(values) != shape:
                raise InputError(f"{self._origin} does not give {meaning}")
        return Prediction(*found)

    def q_values(self, observations: np.ndarray) -> np.ndarray:
        return self.predict(observations).q_values

    def check_fits(self, space: Space) -> None:
        if self.space != space:
            raise InputError(f"{self._origin} is for {self.space}, not for {space}")

    def _read_metadata(self, origin: str) -> None:
        metadata = self._session.get_modelmeta().custom_metadata_map
        if "selective_replay.format" not in metadata:
            raise InputError(f"{origin} is an ONNX model, but not a selective_replay policy")
        check_format(metadata["selective_replay.format"], FORMAT, origin)
        try:
            self.version = int(metadata["selective_replay.version"])
            encoding = json.loads(metadata["selective_replay.encoder"])
            actions = tuple(json.loads(metadata["selective_replay.actions"]))
            if encoding["name"] == NO_ENCODER:
                checked = EnvironmentSettings(shape=encoding["shape"], actions=len(actions))
                self.space = plain_space(checked.shape, checked.actions)
            else:
                self.space = driving_space(encoding["name"])
            fits = (encoding, actions) == (_encoding(self.space), self.space.actions)
            fits &= 0 < self.version < 2**64
        except (AttributeError, KeyError, TypeError, ValueError):
            fits = False
        if not fits:
            raise InputError(f"{origin} has an encoder, actions or a version that we do not know")

    def _try_out(self, origin: str) -> None:
        observations = np.zeros((2, *self.space.shape), np.float32)
        observations[1] = 1
        if not np.isfinite(self.q_values(observations)).all():
            raise InputError(f"{origin} does not give one finite value for each action")


def _session(model: bytes) -> Any:
    # Official builds otherwise send usage reports to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime  # Not before: it takes 19 MB, and a memory node seldom needs it.

    options = onnxruntime.SessionOptions()
    # The networks are small: threads and graph rewriting cost more than they save.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def name_of(model: bytes) -> str:
    """A restarted learner may use a version's number again, so policies go by their bytes."""
    return hashlib.sha256(model).hexdigest()[:16]


def replace_policy(file: Path, model: bytes, is_known: Callable[[bytes], bool], disk: Disk) -> None:
    """Keep a copy of the old one, unless `is_known` says that the new one follows from it."""
    old = file.read_bytes() if file.exists() else b""
    if old == model:
        return
    if old and not is_known(old):
        write_file(kept := file.with_stem(f"{file.stem}.kept-{name_of(old)[:8]}"), old)
        disk.note(kept, f"{file} did not follow from the run's state, and is kept as {kept.name}")
    write_file(file, model)


@lru_cache(maxsize=2)
def _loaded(model: bytes) -> OnnxPolicy:
    return OnnxPolicy(model)
