"""Looking at a run's gate, and giving it orders while its node is not running."""

from collections.abc import Callable

from selective_replay.disk import Disk
from selective_replay.errors import InputError
from selective_replay.policy.gate import Gate
from selective_replay.policy.shelf import look_at_record
from selective_replay.run.folder import RunFolder
from selective_replay.storage import State, Unavailable


def describe_gate(folder: RunFolder) -> State:
    record = look_at_record(folder.gate, folder.policy)
    if record is None or not folder.saved_settings().gate.enabled:
        raise InputError(f"{folder.root} holds no run with gate.enabled=true")
    policies = [
        {
            "version": version,
            "file": str(folder.gate.with_name(f"{name}.onnx")),
            "in_force": name == record.in_force,
            "best": name == record.best,
        }
        for name, version in record.versions.items()
    ]
    return {
        "in_force": record.versions.get(record.in_force, 0),
        "pinned": record.pinned,
        "policies": policies,
        "verdicts": record.verdicts,
    }


def steer_gate(folder: RunFolder, order: Callable[[Gate], None], service_call: str) -> None:
    describe_gate(folder)
    try:
        release = folder.lock(folder.gate)
    except Unavailable:
        raise InputError(f"the gate is running: stop the run, or use {service_call}") from None
    try:
        disk = Disk()
        order(gate := Gate(folder.saved_settings(), folder.gate, folder.policy, disk))
        if gate.shelf.record.in_force != folder.policy_name():
            folder.forget_results()
        gate.save()
        disk.check()
    finally:
        release()
