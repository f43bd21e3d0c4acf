"""Scenes, outcomes and policies, to and from their messages. Reading checks them."""

import hashlib
from array import array

import numpy as np
from builtin_interfaces.msg import Time

from selective_replay.driving.actions import STEP_SECONDS, Outcome, Result, check_action
from selective_replay.driving.scene import OBJECT_FIELDS, Ego, Scene
from selective_replay.errors import InputError
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.policy.recorder import Report
from selective_replay.ros.arrays import stacked_fields, to_field
from selective_replay_msgs import msg

MAX_DURATION = 3600.0

_EGO = [f"ego_{name}" for name in Ego._fields]
_PATH = ["path_x", "path_y"]
_OBJECTS = [f"object_{name}" for name in OBJECT_FIELDS]


def time_message(nanoseconds: int) -> Time:
    seconds, rest = divmod(nanoseconds, 10**9)
    return Time(sec=min(seconds, 2**31 - 1), nanosec=rest)


def scene_message(scene: Scene) -> msg.Scene:
    arrays = zip(_PATH + _OBJECTS, (*scene.path, *scene.objects), strict=True)
    return msg.Scene(
        **dict(zip(_EGO, map(float, scene.ego), strict=True)),
        **{name: to_field(values) for name, values in arrays},
        object_id=to_field(scene.object_ids),
    )


def read_scene(message: msg.Scene) -> Scene:
    scene = Scene(
        Ego(*(getattr(message, name) for name in _EGO)),
        stacked_fields(message, _PATH, len(message.path_x)),
        stacked_fields(message, _OBJECTS, len(message.object_id)),
        np.frombuffer(message.object_id, np.uint64),
    )
    scene.check()
    return scene


def outcome_message(report: Report) -> msg.Outcome:
    return msg.Outcome(
        episode=report.episode,
        step=report.step,
        scene_id=report.scene_id,
        next_scene_id=report.next_scene_id,
        action=report.outcome.action,
        duration=report.outcome.steps * STEP_SECONDS,
        result=int(report.outcome.result),
        label=report.label,
    )


def read_outcome(message: msg.Outcome) -> Report:
    check_action(message.action)
    if message.result >= len(Result):
        raise InputError(f"result {message.result} is out of range: use 0 to {len(Result) - 1}")
    if not 0 <= message.duration <= MAX_DURATION:
        raise InputError(f"duration {message.duration} should be from 0 to {MAX_DURATION:.0f} s")
    steps = round(message.duration / STEP_SECONDS, 6)
    outcome = Outcome(message.action, steps, Result(message.result))
    ids = message.scene_id, message.next_scene_id
    return Report(message.episode, message.step, *ids, outcome, message.label)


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
