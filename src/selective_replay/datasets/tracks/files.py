"""Reading track files of any known layout into one recording."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

from selective_replay.datasets.tracks import dlr_ut, interaction
from selective_replay.datasets.tracks.columns import Columns
from selective_replay.errors import InputError
from selective_replay.scene.objects import BOX_FIELDS, Objects
from selective_replay.scene.recording import Recording

LAYOUTS = (interaction, dlr_ut)
MAX_BYTES = 512 * 2**20
MAX_HEADER = 4096
LINES_AT_ONCE = 50_000


def read_recording(paths: Sequence[Path]) -> Recording:
    """The files share a clock and a frame, as INTERACTION's of vehicles and of pedestrians do."""
    try:
        states = [path.stat() for path in paths]
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    if sum(each.st_size for each in states) > MAX_BYTES:
        raise InputError(f"the recording {paths[0]} passes the limit of {MAX_BYTES >> 20} MiB")
    return _parsed(tuple(path.resolve() for path in paths), *(e.st_mtime_ns for e in states))


@lru_cache(maxsize=4)
def _parsed(paths: tuple[Path, ...], *changed_at: int) -> Recording:
    """The times are only part of the cache's key."""
    layouts, tables = zip(*map(_read_file, paths), strict=True)
    if len(set(layouts)) > 1:
        raise InputError(f"{paths[0]} and the other files of its recording differ in layout")
    table = pd.concat(tables).drop_duplicates()
    if layouts[0].FROM_FIRST_STAMP:
        table["time"] = (table["time"] - table["time"].min()).round(6)
    if len(twice := table[table.duplicated(["track", "time"])]):
        track, time = twice.iloc[0][["track", "time"]]
        raise InputError(f"{paths[0]}: track {track[:40]} has two different rows for {time:g} s")
    ids, names = pd.factorize(table["track"], sort=True)
    labels = table["label"].to_numpy(np.uint8)
    samples = Objects.of(ids, table[list(BOX_FIELDS)].to_numpy(), label=labels)
    return Recording(list(names), table["time"].to_numpy(), samples)


def _read_file(path: Path) -> tuple[ModuleType, pd.DataFrame]:
    try:
        pieces = [(each, pd.DataFrame(each.read(columns))) for each, columns in _pieces(path)]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError as error:  # Of decoding, or of pandas' parser.
        raise InputError(f"{path} is no CSV in UTF-8: {' '.join(str(error).split())}") from None
    if not pieces:
        raise InputError(f"{path} holds no tracks")
    return pieces[0][0], pd.concat(table for _, table in pieces)


def _pieces(path: Path) -> Iterator[tuple[ModuleType, Columns]]:
    with path.open(encoding="utf-8-sig") as file:
        header = file.readline(MAX_HEADER)
        separator = max(",;\t", key=header.count)
        names = [name.strip(' "\t\n').lower() for name in header.split(separator)]
        layout = _layout_of(names)
        file.seek(0)
        # Read as a row, the header fixes the number of cells: a stray separator shifts nothing.
        lines = {"header": None, "chunksize": LINES_AT_ONCE, "skip_blank_lines": False}
        as_text = {"dtype": str, "na_filter": False, "skipinitialspace": True}
        for cells in pd.read_csv(file, sep=separator, **lines, **as_text):
            cells = cells.set_axis(names, axis=1).set_axis(cells.index + 1)
            if len(cells := cells[(cells != "").any(axis=1) & (cells.index > 1)]):
                yield layout, Columns(cells, separator != "," and _has_decimal_commas(cells))


def _has_decimal_commas(cells: pd.DataFrame) -> bool:
    return any(column.str.fullmatch(r"-?[\d.]+,\d+ *").any() for _, column in cells.items())


def _layout_of(names: list[str]) -> ModuleType:
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"the column {twice[0]} is given twice")
    layout = max(LAYOUTS, key=lambda each: len(set(each.COLUMNS) & set(names)))
    if missing := [name for name in layout.COLUMNS if name not in names]:
        if len(missing) == len(layout.COLUMNS):
            known = " or ".join(each.NAME for each in LAYOUTS)
            raise InputError(f"its first line should name the columns of {known}")
        raise InputError(f"of {layout.NAME}'s columns, it lacks {', '.join(missing)}")
    return layout
