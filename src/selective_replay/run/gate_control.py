"""Opening a run's gate, and the `policy` commands on a run that is stopped."""

from collections.abc import Callable

from selective_replay.errors import InputError
from selective_replay.persistence.disk import Disk
from selective_replay.persistence.storage import State, Unavailable
from selective_replay.run.folder import RunFolder
from selective_replay.safety.gate import Gate
from selective_replay.safety.held_out import HeldOut
from selective_replay.safety.policy_store import PolicyStore, look_at_record
from selective_replay.settings.model import Settings


def open_gate(settings: Settings, folder: RunFolder, disk: Disk) -> Gate:
    own, space = settings.gate, settings.space
    earlier = RunFolder.named(settings.init_from) if settings.init_from else folder
    store = PolicyStore(folder.gate, folder.policy, disk, own.keep)
    held_out = HeldOut(own, space, settings.seed, folder.gate.parent, disk, earlier.gate.parent)
    active = settings.vehicle.mode == "active"
    return Gate(
        own,
        space,
        store,
        held_out,
        (folder.policy, earlier.policy),
        active,
        settings.driver.max_risk,
    )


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
        order(gate := open_gate(folder.saved_settings(), folder, disk))
        if gate.store.record.in_force != folder.policy_name():
            folder.forget_results()
        gate.save()
        disk.check()
    finally:
        release()
