"""From a path that a user gives to the bags that it stands for."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from selective_replay.datasets.rosbag2 import metadata
from selective_replay.datasets.rosbag2.bag import Bag
from selective_replay.datasets.rosbag2.split import COMPRESSED, storage_suffix
from selective_replay.errors import InputError

_NUMBERED = re.compile(r"(.*)_(\d+)")


def find_bags(path: Path) -> list[Bag]:
    """Return the bag of a file or a folder, or all the bags below a folder, ordered by name."""
    path = path.expanduser().absolute()
    if path.name == metadata.NAME:
        path = path.parent
    if not os.path.exists(path):  # noqa: PTH110  (Path.exists raises on a name that is too long.)
        raise InputError(f"there is no {path}")
    if not path.is_dir():
        if path.suffix.lower() == ".bag":
            raise InputError(f"{path} is a ROS 1 bag: convert it with rosbags-convert")
        if not (storage_suffix(path) and path.is_file()):
            raise InputError(f"{path} is no bag: give a bag's folder, an .mcap or a .db3")
        return [Bag(path, [path], [])]
    bags = [bag for folder, files in _folders(path) for bag in _bags_in(folder, files)]
    if not bags:
        raise InputError(f"there is no .mcap or .db3 file in {path} or below it")
    return sorted(bags, key=lambda bag: [by_number(part) for part in bag.path.parts])


def by_number(name: str) -> list[str | int]:
    """Sort `drive_9` before `drive_10`."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _folders(top: Path) -> Iterator[tuple[Path, list[str]]]:
    def refuse(error: OSError) -> None:
        if Path(error.filename).name != "lost+found":
            raise InputError(f"cannot read {error.filename}: {error.strerror}")

    visited = set()
    for folder, below, names in os.walk(top, onerror=refuse, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            below.clear()
            continue
        visited.add(real)
        below[:] = sorted(name for name in below if not name.startswith("."))
        files = {name for name in names if storage_suffix(Path(name))}
        # A recorder that dies while it compresses a split leaves both, and the plain one is whole.
        files -= {name + COMPRESSED for name in files}
        yield Path(folder), sorted(files, key=by_number)


def _bags_in(folder: Path, files: list[str]) -> Iterator[Bag]:
    stated = metadata.read_metadata(folder) if files else None
    if stated:
        present = {name.removesuffix(COMPRESSED): name for name in files}
        listed = {name.removesuffix(COMPRESSED): name for name in stated.files}
        ordered = [present[name] for name in listed | present if name in present]
        gaps = [f"{name} is missing" for key, name in listed.items() if key not in present]
        trusted = stated.contents if listed.keys() == present.keys() else None
        yield Bag(folder, [folder / name for name in ordered], gaps, trusted)
        return
    recordings: dict[str, list[tuple[int, Path]]] = defaultdict(list)
    for name in files:
        stem = Path(name.removesuffix(COMPRESSED)).stem
        numbered = _NUMBERED.fullmatch(stem)
        # Larger numbers are dates or times, which name separate recordings.
        split = numbered if numbered and len(numbered[2]) < 6 else None
        recordings[split[1] if split else name].append(
            (int(split[2]) if split else 0, folder / name)
        )
    for name, splits in recordings.items():
        gaps = [
            f"what lay between {before.name} and {after.name} is missing"
            for (first, before), (second, after) in pairwise(splits)
            if second > first + 1
        ]
        path = (
            folder if len(recordings) == 1 else splits[0][1] if len(splits) == 1 else folder / name
        )
        yield Bag(path, [file for _, file in splits], gaps)
