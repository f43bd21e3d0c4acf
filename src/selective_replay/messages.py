"""The fields of our messages, free of rclpy, so that nodes and bags agree on them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from selective_replay.driving.actions import STEP_SECONDS
from selective_replay.errors import InputError
from selective_replay.memory.layout import OBSERVATIONS
from selective_replay.memory.precision import precision_named
from selective_replay.memory.steps import STEP_TYPES, Steps
from selective_replay.policy.driver import Decision
from selective_replay.policy.recorder import Report
from selective_replay.scene.launch import Launch
from selective_replay.scene.objects import BOX_FIELDS, Objects
from selective_replay.scene.scene import Ego, Scene
from selective_replay.settings import Settings

Fields = dict[str, Any]

MAX_ROWS = 10_000
MAX_SOURCE_LENGTH = 256
STEP_NANOSECONDS = round(STEP_SECONDS * 1e9)
# Traffic has moved on after one step, and a `go` for the old scene may no longer be safe.
VALID_NANOSECONDS = STEP_NANOSECONDS
DERIVED = "derived"

EGO = [f"ego_{name}" for name in Ego._fields]
PATH = ["path_x", "path_y"]
OBJECTS = [f"object_{name}" for name in BOX_FIELDS]
LAUNCHES = [f"launch_{name}" for name in Launch._fields]
_COLUMNS = [name for name in Steps._fields if name != DERIVED]


def time_fields(nanoseconds: int) -> Fields:
    seconds, rest = divmod(nanoseconds, 10**9)
    return {"sec": min(seconds, 2**31 - 1), "nanosec": rest}


def scene_fields(scene: Scene) -> Fields:
    objects, launches = scene.objects, np.reshape(scene.launches, (-1, len(LAUNCHES))).T
    return {
        **dict(zip(EGO, map(float, scene.ego), strict=True)),
        **dict(zip(PATH + LAUNCHES, (*scene.path, *launches.astype(np.float64)), strict=True)),
        **{f"object_{name}": getattr(objects, name) for name in ("id", "label", *BOX_FIELDS)},
        **_optional_fields(objects),
        "crossing_length": float(scene.crossing_length),
    }


def _optional_fields(objects: Objects) -> Fields:
    """Leave out the lists that would say nothing."""
    flags = {
        "object_velocity_unknown": ~objects.velocity_known,
        "object_cylinder": objects.cylinder,
    }
    rates = {"object_acceleration": objects.acceleration, "object_turn_rate": objects.turn_rate}
    fields = {name: values for name, values in flags.items() if values.any()}
    fields |= {name: values for name, values in rates.items() if not np.isnan(values).all()}
    if outlines := [each for each in objects.outline if each is not None]:
        corners = np.concatenate(outlines)
        counts = [0 if each is None else len(each) for each in objects.outline]
        fields |= {"corner_x": corners.real, "corner_y": corners.imag}
        fields["object_corners"] = np.array(counts, np.uint16)
    return fields


def decision_fields(decision: Decision, scene_id: int, policy_version: int) -> Fields:
    return {"scene_id": scene_id, "policy_version": policy_version, **decision._asdict()}


def outcome_fields(report: Report) -> Fields:
    fields = report._asdict()
    action, steps, result = fields.pop("outcome")
    return fields | {"action": action, "duration": steps * STEP_SECONDS, "result": int(result)}


def transitions_fields(source: str, sequence: int, steps: Steps, actions: int) -> Fields:
    fields = {
        "source": source,
        "sequence": sequence,
        "observation_shape": steps.observation.shape[1:],
        "num_actions": actions,
        **{name: getattr(steps, name) for name in _COLUMNS},
    }
    return fields | derived_fields(steps.derived)


def derived_fields(derived: np.ndarray) -> Fields:
    return {"extra_names": [DERIVED], "extra_values": derived.astype("f8")} if derived.any() else {}


def read_derived(message: Any, rows: int) -> np.ndarray:
    names = list(message.extra_names)
    extras = from_field(message, "extra_values", (rows, len(names)), np.float64)
    return extras[:, names.index(DERIVED)] != 0 if DERIVED in names else np.zeros(rows, bool)


def read_transitions(message: Any, shape: tuple[int, ...], actions: int) -> Steps:
    check_spaces(message.observation_shape, message.num_actions, shape, actions)
    rows = len(message.action)
    if rows > MAX_ROWS:
        raise InputError(f"a message holds at most {MAX_ROWS:,} rows, not {rows:,}")
    if not 0 < len(message.source) <= MAX_SOURCE_LENGTH:
        raise InputError(f"source should have 1 to {MAX_SOURCE_LENGTH} characters")
    derived = read_derived(message, rows)
    columns = {
        name: from_field(
            message, name, (rows, *shape) if "observation" in name else (rows,), STEP_TYPES[name]
        )
        for name in _COLUMNS
    }
    return Steps(**columns, derived=derived)


def check_steps(steps: Steps, settings: Settings) -> None:
    """Refuse rows from outside that the memory could not store."""
    space = settings.space
    steps.check(space.shape, len(space.actions))
    precision = precision_named(settings.memory.precision, settings.observation_range)
    for name in OBSERVATIONS:
        precision.check(name, getattr(steps, name))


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
