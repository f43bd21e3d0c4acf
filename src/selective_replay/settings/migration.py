"""Reading the settings that earlier releases saved, so that their runs go on as they were."""

from typing import Any

SAVED_BY_EVERY_RUN = {
    *("run.stall_timeout", "vehicle.go_within", "learner.max_backlog", "bag.split_size")
}
"""A file with all of these is a run's settings.yaml, or a copy of one."""
BEFORE_THEY_WERE_SETTINGS = {
    "memory.buckets": True,
    "learner.average": 0,
    "learner.sparsity": 0,
    "learner.consistency": 0,
    "learner.weight_decay": 0,
    "driver.max_risk": 0.02,
    "sim.derive": False,
}
"""What a run had whose file lacks them."""


def is_saved_by_a_run(values: dict[str, Any]) -> bool:
    return values.keys() >= SAVED_BY_EVERY_RUN


def migrated(values: dict[str, Any]) -> dict[str, Any]:
    """Return what a saved file means today. Any other file means what it says."""
    if not is_saved_by_a_run(values):
        return values
    if "vehicle.deceleration" not in values:
        # Release 0.1.0 saved defaults that it ignored, or that are unsafe on a real road.
        unmeant = {"vehicle.go_speed": "8.0", "vehicle.acceleration": "2.6"}
        if values.get("vehicle.mode") in ("shadow", "active"):
            unmeant["vehicle.margin"] = "0.0"
        values = {name: value for name, value in values.items() if unmeant.get(name) != value}
    return BEFORE_THEY_WERE_SETTINGS | values
