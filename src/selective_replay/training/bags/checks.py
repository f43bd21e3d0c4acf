"""Refusing, before a run changes anything, bags that it cannot learn from or has misread."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from selective_replay.datasets.rosbag2.bag import Bag
from selective_replay.datasets.rosbag2.experience import Experience
from selective_replay.datasets.rosbag2.finding import find_bags
from selective_replay.datasets.rosbag2.recordings import recordings_in
from selective_replay.errors import InputError
from selective_replay.memory.tables import read_owner
from selective_replay.persistence.disk import is_saved, look_at
from selective_replay.run.folder import RunFolder
from selective_replay.settings.model import Settings
from selective_replay.training.bags.ledger import (
    DRIVE_SETTINGS,
    TOPIC_SETTINGS,
    Ledger,
    Pass,
    options_of,
)
from selective_replay.training.bags.migration import old_readings


def check_bags(settings: Settings, folder: RunFolder) -> None:
    with closing(Ledger(folder.ledger, settings, only_look=True)) as ledger:
        if is_saved(folder.memory):
            _check_learned(ledger, settings, folder)
        for path in settings.bag.paths:
            causes = []
            for bag in _recordings(path, ledger):
                try:
                    if "rows" not in (ledger.report(bag) or ()):
                        Experience(bag, settings).look()
                    break
                except InputError as error:
                    causes.append(error)
            else:
                raise nothing_usable(path, causes)


def nothing_usable(path: str, causes: list[InputError]) -> InputError:
    if len(causes) == 1:
        return causes[0]
    return InputError(f"none of the {len(causes)} bags in {path} is of use. First, {causes[0]}")


def _recordings(path: str, ledger: Ledger) -> Iterator[Bag]:
    for bag in find_bags(Path(path)):
        yield from recordings_in(bag, ledger.extent)


def _check_learned(ledger: Ledger, settings: Settings, folder: RunFolder) -> None:
    owner = look_at(folder.memory, read_owner) if ledger.is_new else None
    if owner and owner["lives"][owner["life"]]:
        raise InputError(
            f"{folder.ledger} is lost, so bags would be learned twice: restore it, or use "
            "another folder"
        )
    now, passes = options_of(settings), list(ledger.passes())
    earlier = [each.options for each in passes if each.plan.odometry]
    if any(each.report is None or "stops" in each.report for each in old_readings(ledger)):
        earlier.append(options_of(folder.saved_settings()))
    for options in earlier:
        if changed := _differing(options, now, DRIVE_SETTINGS):
            raise _misread(folder, "its drives", changed)
    # A growing archive may need a topic to be named that an earlier bag had only one of.
    renamed = {p.first_file: p for p in passes if _differing(p.options, now, TOPIC_SETTINGS)}
    for path in settings.bag.paths if renamed else ():
        for bag in _recordings(path, ledger):
            if before := _other_topics(bag, renamed, settings):
                raise _misread(
                    folder, str(bag.path), _differing(before.options, now, TOPIC_SETTINGS)
                )


def _other_topics(bag: Bag, passes: Mapping[bytes, Pass], settings: Settings) -> Pass | None:
    try:
        before = passes.get(bag.splits[0].fingerprint)
        same = before is None or Experience(bag, settings).plan.topics == tuple(before.plan.topics)
    except InputError:  # Then it is not read again either.
        return None
    return None if same else before


def _differing(before: Mapping[str, Any], now: Mapping[str, Any], names: tuple[str, ...]) -> str:
    return " ".join(f"{n}={before[n]}" for n in names if before.get(n, now[n]) != now[n])


def _misread(folder: RunFolder, what: str, options: str) -> InputError:
    return InputError(
        f"{folder.root} has learned {what} with {options}, which cannot be unlearned: to learn "
        "anew with other values, use another folder"
    )
