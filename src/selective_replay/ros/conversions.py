"""Our types to and from their messages, without Python loops. Reading checks them."""

import hashlib
from array import array
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time

from selective_replay import messages
from selective_replay.crossing.actions import GO, STEP_SECONDS, Outcome, Result, check_action
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.agent.recorder import MAX_STEPS, OutcomeReport
from selective_replay.errors import InputError
from selective_replay.memory.fields import Batch, checked_columns, standard_layout
from selective_replay.memory.transitions import Transitions
from selective_replay.messages import from_field
from selective_replay.run.progress import MemoryStatus, Progress
from selective_replay.scene.launch import Launch
from selective_replay.scene.objects import Label, Objects, PredictedPath
from selective_replay.scene.scene import (
    MAX_CORNERS,
    MAX_CORNERS_IN_ALL,
    MAX_MAGNITUDE,
    MAX_PREDICTED_POINTS,
    Ego,
    Scene,
)
from selective_replay_msgs import msg, srv

MAX_DURATION = 3600.0
FLAGS = ("derived", "collided")
"""A sample's further columns. One that is all 0 is not sent."""
# NumPy calls a 64-bit integer a long, and rclpy a long long.
_CODES = {"l": "q", "L": "Q"}


def time_message(nanoseconds: int) -> Time:
    return Time(**messages.time_fields(nanoseconds))


def nanoseconds(stamp: Time) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


def scene_message(scene: Scene) -> msg.Scene:
    return build(msg.Scene, messages.scene_fields(scene))


def read_scene(message: msg.Scene) -> Scene:
    launches = stacked_fields(message, messages.LAUNCHES, len(message.launch_speed))
    scene = Scene(
        Ego(*(getattr(message, name) for name in messages.EGO)),
        stacked_fields(message, messages.PATH, len(message.path_x)),
        _read_objects(message),
        nanoseconds(message.header.stamp) / 1e9,
        message.crossing_length,
        tuple(map(Launch._make, launches.T.tolist())),
    )
    scene.check()
    return scene


def _read_objects(message: msg.Scene) -> Objects:
    count = len(message.object_id)
    types: dict[str, Any] = {"label": np.uint8, "acceleration": float, "turn_rate": float}
    given = {
        name: from_field(message, f"object_{name}", (count,), dtype)
        for name, dtype in (
            types | {"velocity_unknown": bool, "cylinder": bool, "corners": int}
        ).items()
        if len(getattr(message, f"object_{name}"))
    }
    if "label" in given:  # A class that we do not know is no reason to overlook its object.
        given["label"] = given["label"] * (given["label"] < len(Label))
    if "velocity_unknown" in given:
        given["velocity_known"] = ~given.pop("velocity_unknown")
    if "corners" in given:
        given["outline"] = _read_outlines(message, given.pop("corners"))
    if len(message.predicted_object):
        given["paths"] = _read_paths(message, count)
    boxes = stacked_fields(message, messages.OBJECTS, count).T
    return Objects.of(np.frombuffer(message.object_id, np.uint64), boxes, **given)


def _read_outlines(message: msg.Scene, counts: np.ndarray) -> np.ndarray:
    if counts.max() > MAX_CORNERS or counts.sum() > MAX_CORNERS_IN_ALL:
        raise InputError(
            f"an outline has at most {MAX_CORNERS} corners, and a scene {MAX_CORNERS_IN_ALL:,}"
        )
    x, y = corners = stacked_fields(message, ["corner_x", "corner_y"], counts.sum())
    if not (np.abs(corners) < MAX_MAGNITUDE).all():
        raise InputError("an outline holds NaN, an infinity or a value beyond 1e9")
    outlines = np.split(x + 1j * y, counts.cumsum()[:-1])
    return np.fromiter((each if len(each) > 2 else None for each in outlines), object, len(counts))


def _read_paths(message: msg.Scene, objects: int) -> np.ndarray:
    rows = message.predicted_object
    counts = from_field(message, "predicted_points", (len(rows),), int)
    if counts.min() < 2 or counts.sum() > MAX_PREDICTED_POINTS or max(rows) >= objects:
        raise InputError(
            "a predicted path needs an object and 2 points, and a scene holds at most "
            f"{MAX_PREDICTED_POINTS:,} such points"
        )
    points, ends = stacked_fields(message, messages.PREDICTED, counts.sum()), counts.cumsum()[:-1]
    steps = np.delete(np.diff(points[0]), ends - 1)
    if not ((np.abs(points) < MAX_MAGNITUDE).all() and (steps > 1e-6).all()):
        raise InputError(
            "a predicted path holds NaN or a value beyond 1e9, or its times do not rise"
        )
    paths = np.empty(objects, object)
    for row, (time, x, y, yaw) in zip(rows, np.split(points, ends, axis=1), strict=True):
        paths[row] = *(paths[row] or ()), PredictedPath(time, x + 1j * y, yaw)
    return paths


def outcome_message(report: OutcomeReport) -> msg.Outcome:
    return build(msg.Outcome, messages.outcome_fields(report))


def read_outcome(message: msg.Outcome) -> OutcomeReport:
    check_action(message.action)
    outcome = _outcome(message.action, message.duration, message.result)
    results = message.counterfactual_result
    if len(results) > MAX_STEPS:
        raise InputError(f"an outcome has at most {MAX_STEPS} counterfactuals")
    durations = from_field(message, "counterfactual_duration", (len(results),), float).tolist()
    going = [_outcome(GO, *each) for each in zip(durations, results, strict=True)]
    known = tuple(each if each.result.terminated else None for each in going)
    ids = message.scene_id, message.next_scene_id
    return OutcomeReport(message.episode, message.step, *ids, outcome, message.label, known)


def _outcome(action: int, duration: float, result: int) -> Outcome:
    if result >= len(Result):
        raise InputError(f"result {result} is out of range: use 0 to {len(Result) - 1}")
    if not 0 <= duration <= MAX_DURATION:
        raise InputError(f"duration {duration} should be from 0 to {MAX_DURATION:.0f} s")
    return Outcome(action, round(duration / STEP_SECONDS, 6), Result(result))


def policy_message(model: bytes, version: int) -> msg.Policy:
    digest = hashlib.sha256(model).hexdigest()
    return msg.Policy(version=version, sha256=digest, model=array("B", model))


def read_policy(message: msg.Policy) -> OnnxPolicy:
    model = message.model.tobytes()
    if hashlib.sha256(model).hexdigest() != message.sha256.lower():
        raise InputError("the policy's bytes do not match its sha256")
    policy = OnnxPolicy(model)
    if policy.version != message.version:
        raise InputError(f"the policy is version {policy.version}, not {message.version}")
    return policy


def transitions_message(
    source: str, sequence: int, transitions: Transitions, actions: int
) -> msg.Transitions:
    return build(
        msg.Transitions, messages.transitions_fields(source, sequence, transitions, actions)
    )


def sample_reply(batches: Sequence[Batch]) -> srv.Sample.Response:
    shape = batches[0].observation.shape[1:]
    flags = [name for name in FLAGS if name in vars(batches[0])]
    columns = {
        name: np.concatenate([getattr(batch, name) for batch in batches])
        for name in ("id", *standard_layout(shape), *flags)
    }
    extras = messages.extra_fields({name: columns.pop(name) for name in flags})
    fields = {"batches": len(batches), "observation_shape": shape, **columns, **extras}
    return build(srv.Sample.Response, fields)


def read_sample(
    reply: srv.Sample.Response, size: int, shape: tuple[int, ...], actions: int
) -> list[Batch]:
    if reply.error or not reply.batches:
        raise InputError(reply.error or "the reply has no batches")
    messages.check_spaces(reply.observation_shape, actions, shape, actions)
    layout, rows = standard_layout(shape), reply.batches * size
    given = {name: from_field(reply, name, (rows, *c.shape), c.dtype) for name, c in layout.items()}
    columns = checked_columns(layout, given, actions, rounded=())
    extras = messages.read_extras(reply, rows)
    columns |= {name: extras.get(name, np.zeros(rows)).astype(np.float32) for name in FLAGS}
    return [
        Batch({name: column[start : start + size] for name, column in columns.items()})
        for start in range(0, rows, size)
    ]


def read_progress(message: msg.Progress) -> Progress:
    memory = MemoryStatus(*(getattr(message.memory, name) for name in MemoryStatus._fields))
    return Progress(memory, *(getattr(message, name) for name in Progress._fields[1:]))


def to_field(values: np.ndarray) -> Any:
    if values.dtype.kind == "b":  # rclpy has no array type for these.
        return values.tolist()
    code = _CODES.get(values.dtype.char, values.dtype.char)
    return array(code, values.tobytes())


def build(kind: Any, fields: Mapping[str, Any]) -> Any:
    return kind(
        **{name: to_field(v) if isinstance(v, np.ndarray) else v for name, v in fields.items()}
    )


def stacked_fields(message: Any, names: list[str], length: int) -> np.ndarray:
    """Return parallel float64 fields as the rows of one array."""
    fields = [getattr(message, name) for name in names]
    for name, field in zip(names, fields, strict=True):
        if len(field) != length:
            raise InputError(f"{name} has {len(field)} values, but should have {length}")
    return np.frombuffer(b"".join(fields)).reshape(len(names), length)
