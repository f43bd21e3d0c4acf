"""The fields of our messages, free of rclpy, so that nodes and bags agree on them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from selective_replay.agent.recorder import OutcomeReport
from selective_replay.crossing.actions import GO, STEP_SECONDS, Decision, Outcome, Result
from selective_replay.errors import InputError
from selective_replay.memory.fields import OBSERVATIONS, Columns
from selective_replay.memory.precision import precision_named
from selective_replay.memory.transitions import DTYPES, Transitions
from selective_replay.scene.lanes import Lane
from selective_replay.scene.launch import Launch
from selective_replay.scene.objects import BOX_FIELDS, Objects
from selective_replay.scene.scene import Ego, Scene
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import RewardSettings
from selective_replay.settings.spaces import Space

Fields = dict[str, Any]

MAX_ROWS = 10_000
MAX_SOURCE_LENGTH = 256
STEP_NANOSECONDS = round(STEP_SECONDS * 1e9)
# Traffic has moved on after one step, and a `go` for the old scene may no longer be safe.
VALID_NANOSECONDS = STEP_NANOSECONDS
STOP_AT_ONCE = 1e-6
"""The least `stop_within` that is sent, because 0 in a message means that there is no limit."""
EXTRAS = ("derived", "result", "alternatives")
"""The columns that travel in `extra_values`, which a publisher may leave out."""

EGO = [f"ego_{name}" for name in Ego._fields]
PATH = ["path_x", "path_y"]
ROUTE = [f"route_{name}" for name in ("distance", "x", "y", "yaw", "speed")]
RATES = ("acceleration", "turn_rate")
PREDICTED = [f"predicted_{name}" for name in ("time", "x", "y", "yaw")]
LAUNCHES = [f"launch_{name}" for name in Launch._fields]
_COLUMNS = [name for name in Transitions._fields if name not in EXTRAS]


def time_fields(nanoseconds: int) -> Fields:
    seconds, rest = divmod(nanoseconds, 10**9)
    return {"sec": min(seconds, 2**31 - 1), "nanosec": rest}


def scene_fields(scene: Scene) -> Fields:
    launches = np.reshape(scene.launches, (-1, len(LAUNCHES))).T
    fields = {
        **dict(zip(EGO, map(float, scene.ego), strict=True)),
        **dict(zip(PATH + LAUNCHES, (*scene.path, *launches.astype(np.float64)), strict=True)),
        **_box_fields("object", scene.objects),
        **_optional_fields(scene.objects),
        "crossing_length": float(scene.crossing_length),
        "closed_loop": bool(scene.closed_loop),
        "going": bool(scene.going),
        "stop_line": float(scene.stop_line),
    }
    if braking := scene.braking:
        fields |= {f"braking_{name}": float(value) for name, value in braking._asdict().items()}
    if route := scene.route:
        columns = route.distance, route.centre.real, route.centre.imag, route.yaw, route.speed
        fields |= dict(zip(ROUTE, np.array(columns, np.float64), strict=True))
    if scene.lanes:
        fields |= _lane_fields(scene.lanes)
    if scene.hidden.size:
        fields |= _box_fields("hidden", scene.hidden)
    return fields


def _box_fields(prefix: str, objects: Objects) -> Fields:
    rates = [name for name in RATES if not np.isnan(getattr(objects, name)).all()]
    names = "id", "label", *BOX_FIELDS, *rates
    return {f"{prefix}_{name}": getattr(objects, name) for name in names}


def _lane_fields(lanes: Sequence[Lane]) -> Fields:
    lines, widths, speed_limits, crosswalks = zip(*lanes, strict=True)
    points = np.concatenate(lines, dtype=complex)
    return {
        "lane_points": np.array([len(line) for line in lines], np.uint16),
        "lane_width": np.array(widths, np.float64),
        "lane_speed_limit": np.array(speed_limits, np.float64),
        "lane_is_crosswalk": np.array(crosswalks, bool),
        "lane_x": points.real,
        "lane_y": points.imag,
    }


def _optional_fields(objects: Objects) -> Fields:
    """Leave out the lists that would say nothing."""
    flags = {
        "object_velocity_unknown": ~objects.velocity_known,
        "object_cylinder": objects.cylinder,
    }
    fields = {name: values for name, values in flags.items() if values.any()}
    if outlines := [each for each in objects.outline if each is not None]:
        corners = np.concatenate(outlines)
        counts = [0 if each is None else len(each) for each in objects.outline]
        fields |= {"corner_x": corners.real, "corner_y": corners.imag}
        fields["object_corners"] = np.array(counts, np.uint16)
    if found := [(row, path) for row, own in enumerate(objects.paths) for path in own or ()]:
        rows, paths = zip(*found, strict=True)
        time, position, yaw = map(np.concatenate, zip(*paths, strict=True))
        fields |= dict(zip(PREDICTED, (time, position.real, position.imag, yaw), strict=True))
        fields["predicted_object"] = np.array(rows, np.uint16)
        fields["predicted_points"] = np.array([len(path.time) for path in paths], np.uint16)
    return fields


def decision_fields(decision: Decision, scene_id: int, policy_version: int) -> Fields:
    limited = math.isfinite(decision.stop_within)
    return {
        "scene_id": scene_id,
        "policy_version": policy_version,
        "action": int(decision.action),
        "exploratory": bool(decision.exploratory),
        "shielded": bool(decision.shielded),
        "q_values": np.asarray(decision.q_values, np.float32),
        "reason": decision.reason,
        "risk": float(decision.risk),
        "has_cause": decision.cause is not None,
        "cause": int(decision.cause or 0),
        "revocable": bool(decision.revocable),
        "stop_within": max(float(decision.stop_within), STOP_AT_ONCE) if limited else 0.0,
        "faulty": bool(decision.faulty),
    }


def outcome_fields(report: OutcomeReport) -> Fields:
    fields = report._asdict()
    action, steps, result, _ = fields.pop("outcome")
    going = [each or Outcome(GO, 0, Result.ONGOING) for each in fields.pop("counterfactuals")]
    return fields | {
        "action": action,
        "duration": steps * STEP_SECONDS,
        "result": int(result),
        "counterfactual_result": np.array([each.result for each in going], np.uint8),
        "counterfactual_duration": np.array([each.steps * STEP_SECONDS for each in going]),
    }


def transitions_fields(
    source: str, sequence: int, transitions: Transitions, actions: int
) -> Fields:
    fields = {
        "source": source,
        "sequence": sequence,
        "observation_shape": transitions.observation.shape[1:],
        "num_actions": actions,
        **{name: getattr(transitions, name) for name in _COLUMNS},
    }
    return fields | extra_fields({name: getattr(transitions, name) for name in EXTRAS})


def extra_fields(columns: Columns) -> Fields:
    if not (used := {name: column for name, column in columns.items() if column.any()}):
        return {}
    return {
        "extra_names": list(used),
        "extra_values": np.column_stack([*used.values()]).astype("f8"),
    }


def read_extras(message: Any, rows: int) -> Columns:
    names = list(message.extra_names)
    values = from_field(message, "extra_values", (rows, len(names)), np.float64)
    return {"derived": np.zeros(rows)} | dict(zip(names, values.T, strict=True))


def read_transitions(message: Any, settings: Settings) -> Transitions:
    """Return a message's transitions. `check_transitions` checks their values."""
    space = settings.space
    check_spaces(message.observation_shape, message.num_actions, space.shape, len(space.actions))
    rows = len(message.action)
    if rows > MAX_ROWS:
        raise InputError(f"a message holds at most {MAX_ROWS:,} transitions, not {rows:,}")
    if not 0 < len(message.source) <= MAX_SOURCE_LENGTH:
        raise InputError(f"source should have 1 to {MAX_SOURCE_LENGTH} characters")
    extras = read_extras(message, rows)
    shapes = {"observation": space.shape, "next_observation": next_shape(space)}
    columns = {
        name: from_field(message, name, (rows, *shapes.get(name, ())), DTYPES[name])
        for name in _COLUMNS
    }
    result = extras.get("result")
    if result is None or not np.isin(result, list(Result)).all():  # Another robot's own column.
        result = _inferred_results(columns, settings.reward)
    return Transitions(
        **columns,
        derived=extras["derived"] != 0,
        result=result.astype(np.uint8),
        alternatives=read_alternatives(extras if space.closed_loop else {}, rows),
    )


def next_shape(space: Space) -> tuple[int, ...]:
    """Return the shape of a next observation, which a closed-loop space does without."""
    return (0,) if space.closed_loop else space.shape


def read_alternatives(extras: Columns, rows: int) -> np.ndarray:
    values = extras.get("alternatives", np.zeros(rows))
    if not ((values >= 0) & (values <= 255) & (values == np.floor(values))).all():
        raise InputError("alternatives should be whole numbers from 0 to 255")
    return values.astype(np.uint8)


def _inferred_results(columns: Columns, rewards: RewardSettings) -> np.ndarray:
    """For a publisher that gives none: an episode ended as the nearer of the two rewards says."""
    with np.errstate(all="ignore"):
        ending = columns["reward"] - rewards.step * columns["duration"]
    collided = np.abs(ending - rewards.collision) < np.abs(ending - rewards.success)
    return np.where(collided, Result.COLLISION, Result.SUCCESS) * columns["terminated"]


def check_transitions(transitions: Transitions, settings: Settings) -> None:
    """Refuse transitions from outside that the memory could not store."""
    space = settings.space
    transitions.check(space.shape, len(space.actions), next_observations=not space.closed_loop)
    precision = precision_named(settings.memory.precision, settings.observation_range)
    for name in OBSERVATIONS:
        precision.check(name, getattr(transitions, name))


def check_spaces(
    given_shape: Sequence[int], given_actions: int, shape: tuple[int, ...], actions: int
) -> None:
    if tuple(given_shape) != shape:
        given = [int(each) for each in given_shape[:8]]
        raise InputError(f"observation_shape is {given}, but should be {list(shape)}")
    if given_actions != actions:
        raise InputError(f"num_actions is {given_actions}, but should be {actions}")


def from_field(message: Any, name: str, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    values = np.asarray(getattr(message, name), dtype)
    if values.size != math.prod(shape):
        raise InputError(f"{name} has {values.size} values, but should have {math.prod(shape)}")
    return values.reshape(shape)
