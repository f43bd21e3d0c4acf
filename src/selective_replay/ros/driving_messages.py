"""Scenes, outcomes and policies, to and from their messages. Reading checks them."""

import hashlib
from array import array

import numpy as np
from builtin_interfaces.msg import Time

from selective_replay.driving.actions import STEP_SECONDS, Outcome, Result, check_action
from selective_replay.driving.scene import Ego, Scene
from selective_replay.errors import InputError
from selective_replay.messages import EGO, OBJECTS, PATH, outcome_fields, scene_fields, time_fields
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.policy.recorder import Report
from selective_replay.ros.arrays import build, stacked_fields
from selective_replay_msgs import msg

MAX_DURATION = 3600.0


def time_message(nanoseconds: int) -> Time:
    return Time(**time_fields(nanoseconds))


def nanoseconds(stamp: Time) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


def scene_message(scene: Scene) -> msg.Scene:
    return build(msg.Scene, scene_fields(scene))


def read_scene(message: msg.Scene) -> Scene:
    scene = Scene(
        Ego(*(getattr(message, name) for name in EGO)),
        stacked_fields(message, PATH, len(message.path_x)),
        stacked_fields(message, OBJECTS, len(message.object_id)),
        np.frombuffer(message.object_id, np.uint64),
    )
    scene.check()
    return scene


def outcome_message(report: Report) -> msg.Outcome:
    return build(msg.Outcome, outcome_fields(report))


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
