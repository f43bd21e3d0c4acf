"""Our types to and from their messages, without Python loops. Reading checks them."""

import hashlib
import math
from array import array
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time

from selective_replay import messages
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.agent.recorder import MAX_STEPS, OutcomeReport
from selective_replay.crossing.actions import (
    GO,
    STEP_SECONDS,
    Decision,
    Outcome,
    Result,
    check_action,
)
from selective_replay.errors import InputError
from selective_replay.memory.fields import Batch, checked_columns, standard_layout
from selective_replay.memory.transitions import Transitions
from selective_replay.messages import from_field
from selective_replay.run.progress import MemoryStatus, Progress
from selective_replay.scene.lanes import Lane
from selective_replay.scene.launch import Braking, Launch
from selective_replay.scene.objects import BOX_FIELDS, NO_OBJECTS, Label, Objects, PredictedPath
from selective_replay.scene.route import Route
from selective_replay.scene.scene import (
    MAX_CORNERS,
    MAX_CORNERS_IN_ALL,
    MAX_MAGNITUDE,
    MAX_PREDICTED_POINTS,
    Ego,
    Scene,
)
from selective_replay.settings.spaces import Space
from selective_replay_msgs import msg, srv

MAX_DURATION = 3600.0
MAX_ROUTE_POINTS = 4_000
MAX_LANES = 64
MAX_LANE_POINTS = 20_000
MAX_HIDDEN = 200
FLAGS = ("derived", "collided")
SAMPLE_EXTRAS = (*FLAGS, "alternatives", "weight")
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
        stop_line=message.stop_line,
        going=message.going,
        closed_loop=message.closed_loop,
        braking=_read_braking(message),
        route=_read_route(message),
        lanes=_read_lanes(message),
        hidden=_read_hidden(message),
    )
    _check_magnitude("stop_line", scene.stop_line)
    scene.check()
    return scene


def _check_magnitude(name: str, values: Any) -> None:
    if not np.abs(values).max(initial=0) < MAX_MAGNITUDE:
        raise InputError(f"{name} holds NaN, an infinity or a value beyond 1e9")


def _read_braking(message: msg.Scene) -> Braking | None:
    braking = Braking(message.braking_deceleration, message.braking_delay)
    if braking.deceleration == 0:
        return None
    _check_magnitude("the braking", braking)
    if braking.deceleration < 1e-3:
        raise InputError("braking_deceleration should be above 0, or 0 to go by the settings")
    return braking


def _read_route(message: msg.Scene) -> Route | None:
    count = len(message.route_distance)
    if count == 1 or count > MAX_ROUTE_POINTS:
        raise InputError(f"a route needs 2 to {MAX_ROUTE_POINTS:,} points, not {count:,}")
    distance, x, y, yaw, speed = columns = stacked_fields(message, messages.ROUTE, count)
    if not count:
        return None
    _check_magnitude("the route", columns)
    if not (distance[1:] > distance[:-1]).all() or speed.min() < 0:
        raise InputError("a route needs rising distances and speeds of 0 or more")
    return Route(distance, x + 1j * y, yaw, speed)


def _read_lanes(message: msg.Scene) -> tuple[Lane, ...]:
    counts = message.lane_points
    if not counts:
        return ()
    if len(counts) > MAX_LANES or min(counts) < 2 or sum(counts) > MAX_LANE_POINTS:
        raise InputError(
            f"a lane needs 2 points, and a scene holds at most {MAX_LANES} lanes with "
            f"{MAX_LANE_POINTS:,} points in all"
        )
    x, y = points = stacked_fields(message, ["lane_x", "lane_y"], sum(counts))
    sizes = stacked_fields(message, ["lane_width", "lane_speed_limit"], len(counts))
    _check_magnitude("a lane", np.append(points, sizes))
    if sizes.min() < 0:
        raise InputError("a lane has a negative width or speed limit")
    crosswalks = from_field(message, "lane_is_crosswalk", (len(counts),), bool)
    lines = np.split(x + 1j * y, np.cumsum(counts, dtype=int)[:-1])
    return tuple(map(Lane, lines, *sizes.tolist(), crosswalks.tolist()))


def _read_hidden(message: msg.Scene) -> Objects:
    if not message.hidden_id:
        return NO_OBJECTS
    if len(message.hidden_id) > MAX_HIDDEN:
        raise InputError(f"a scene holds at most {MAX_HIDDEN} hidden road users")
    hidden = _read_boxes(message, "hidden")
    rates = np.append(hidden.acceleration, hidden.turn_rate)
    boxes = [getattr(hidden, name) for name in BOX_FIELDS]
    _check_magnitude("a hidden road user", np.append(boxes, rates[~np.isnan(rates)]))
    if min(hidden.length.min(), hidden.width.min()) < 0:
        raise InputError("a hidden road user has a negative size")
    return hidden


def _optional_lists(message: msg.Scene, prefix: str, **types: Any) -> dict[str, np.ndarray]:
    count = len(getattr(message, f"{prefix}_id"))
    return {
        name: from_field(message, f"{prefix}_{name}", (count,), dtype)
        for name, dtype in types.items()
        if len(getattr(message, f"{prefix}_{name}"))
    }


def _read_boxes(message: msg.Scene, prefix: str, **given: np.ndarray) -> Objects:
    ids = np.frombuffer(getattr(message, f"{prefix}_id"), np.uint64)
    given |= _optional_lists(message, prefix, label=np.uint8, acceleration=float, turn_rate=float)
    if "label" in given:  # A class that we do not know is no reason to overlook its object.
        given["label"] = given["label"] * (given["label"] < len(Label))
    boxes = stacked_fields(message, [f"{prefix}_{name}" for name in BOX_FIELDS], len(ids))
    return Objects.of(ids, boxes.T, **given)


def _read_objects(message: msg.Scene) -> Objects:
    given = _optional_lists(message, "object", velocity_unknown=bool, cylinder=bool, corners=int)
    if "velocity_unknown" in given:
        given["velocity_known"] = ~given.pop("velocity_unknown")
    if "corners" in given:
        given["outline"] = _read_outlines(message, given.pop("corners"))
    if len(message.predicted_object):
        given["paths"] = _read_paths(message, len(message.object_id))
    return _read_boxes(message, "object", **given)


def _read_outlines(message: msg.Scene, counts: np.ndarray) -> np.ndarray:
    if counts.max() > MAX_CORNERS or counts.sum() > MAX_CORNERS_IN_ALL:
        raise InputError(
            f"an outline has at most {MAX_CORNERS} corners, and a scene {MAX_CORNERS_IN_ALL:,}"
        )
    x, y = corners = stacked_fields(message, ["corner_x", "corner_y"], counts.sum())
    _check_magnitude("an outline", corners)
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


def read_decision(message: msg.Decision) -> Decision:
    check_action(message.action)
    if not message.stop_within >= 0:
        raise InputError(f"stop_within is {message.stop_within}, but should be 0 or more")
    return Decision(
        message.action,
        message.exploratory,
        np.asarray(message.q_values, np.float32),
        message.reason,
        message.shielded,
        message.risk,
        message.cause if message.has_cause else None,
        message.revocable,
        message.stop_within or math.inf,
        message.faulty,
    )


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
    further = [name for name in SAMPLE_EXTRAS if name in vars(batches[0])]
    columns = {
        name: np.concatenate([getattr(batch, name) for batch in batches])
        for name in ("id", *standard_layout(shape), *further)
    }
    extras = messages.extra_fields({name: columns.pop(name) for name in further})
    fields = {"batches": len(batches), "observation_shape": shape, **columns, **extras}
    return build(srv.Sample.Response, fields)


def read_sample(reply: srv.Sample.Response, size: int, space: Space) -> list[Batch]:
    if reply.error or not reply.batches:
        raise InputError(reply.error or "the reply has no batches")
    actions, rows = len(space.actions), reply.batches * size
    messages.check_spaces(reply.observation_shape, actions, space.shape, actions)
    layout = standard_layout(space.shape, next_observations=not space.closed_loop)
    given = {name: from_field(reply, name, (rows, *c.shape), c.dtype) for name, c in layout.items()}
    columns = checked_columns(layout, given, actions, rounded=())
    extras = messages.read_extras(reply, rows)
    columns |= {name: extras.get(name, np.zeros(rows)).astype(np.float32) for name in FLAGS}
    columns["alternatives"] = messages.read_alternatives(extras, rows)
    if (weight := extras.get("weight")) is not None:
        if not ((weight >= 0) & (weight < MAX_MAGNITUDE)).all():
            raise InputError("a weight is negative, NaN or beyond 1e9")
        columns["weight"] = weight.astype(np.float32)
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
