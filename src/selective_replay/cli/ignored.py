"""Telling the user of settings that a command has no use for."""

import sys
from collections.abc import Iterable

from selective_replay.settings.model import Settings

ONBOARD_ONLY = (
    *("vehicle.map", "vehicle.odometry_topic", "vehicle.path_topic", "vehicle.objects_topic"),
    *("vehicle.objects_type", "vehicle.request_topic", "vehicle.output", "vehicle.timeout"),
    "vehicle.centre_ahead",
)
LEARNING_ONLY = "init_from", "memory.", "learner.", "gate.", "reward.", "bag."
NOT_FOR_MAKING_TASKS = *LEARNING_ONLY, "seed", "curriculum.", "driver.", "environment.", "run."
MOST_NAMED = 6


def say_ignored(settings: Settings, given: Iterable[str], unused: tuple[str, ...] = ()) -> None:
    """Name the given settings that a simulation ignores, and those that begin as in `unused`."""
    values, defaults = settings.flat(), Settings().flat()
    changed = [name for name in given if values.get(name) != defaults.get(name)]
    if not (names := [name for name in changed if name.startswith(ONBOARD_ONLY + unused)]):
        return
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    advice = " A simulation takes its road from the task, and `task from-map` makes one of a map."
    print(
        f"warning: this command ignores {', '.join(names[:MOST_NAMED])}{more}."
        + advice * ("vehicle.map" in names),
        file=sys.stderr,
    )
