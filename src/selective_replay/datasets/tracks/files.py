"""Reading track files of any known layout into one recording."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

from selective_replay.datasets.tracks import dlr_ut, identities, interaction
from selective_replay.datasets.tracks.columns import Columns
from selective_replay.datasets.tracks.headings import check_unit
from selective_replay.errors import InputError
from selective_replay.persistence.disk import Disk
from selective_replay.scene.objects import BOX_FIELDS, Objects
from selective_replay.scene.recording import Recording

LAYOUTS = (interaction, dlr_ut)
KNOWN_COLUMNS = {name for layout in LAYOUTS for name in layout.COLUMNS}
MAX_BYTES = 512 * 2**20
MAX_HEADER = 4096
HEADER_WITHIN = 20
"""Lines among which the header is looked for, as a title or notes may stand above it."""
LINES_AT_ONCE = 50_000
MOST_NAMED = 10


def read_recording(paths: Sequence[Path], quiet: bool = False) -> Recording:
    """The files share a clock and a frame, as INTERACTION's of vehicles and of pedestrians do.

    Unless `quiet`, it warns of what it has left out or not recognised, once in a process.
    """
    try:
        states = [path.stat() for path in paths]
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    if sum(each.st_size for each in states) > MAX_BYTES:
        raise InputError(f"the recording {paths[0]} passes the limit of {MAX_BYTES >> 20} MiB")
    files = tuple(path.resolve() for path in paths)
    recording, unsaid = _parsed(files, *(each.st_mtime_ns for each in states))
    while unsaid and not quiet:
        Disk().say(unsaid.pop(0))
    return recording


@lru_cache(maxsize=4)
def _parsed(paths: tuple[Path, ...], *changed_at: int) -> tuple[Recording, list[str]]:
    """Return the recording, and its warnings. The times are only part of the cache's key."""
    layouts, tables = zip(*map(_read_file, paths), strict=True)
    if len(set(layouts)) > 1:
        raise InputError(f"{paths[0]} and the other files of its recording differ in layout")
    table, origin = identities.joined(tables, paths), ", ".join(map(str, paths))
    if layouts[0].FROM_FIRST_STAMP:
        table["time"] = (table["time"] - table["time"].min()).round(6)
    try:
        table, left_out = identities.one_row_a_moment(table)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    ids, names = pd.factorize(table["track"], sort=True)
    labels = table["label"].to_numpy(np.uint8)
    samples = Objects.of(ids, table[list(BOX_FIELDS)].to_numpy(), label=labels)
    warnings = [f"{origin}: {each}" for each in _warnings(table, left_out)]
    return Recording(list(names), table["time"].to_numpy(), samples), warnings


def _warnings(kept: pd.DataFrame, left_out: pd.DataFrame) -> Iterator[str]:
    if len(left_out):
        tracks = [
            f"track {name[:40]} at {times.min():.10g} s"
            + (f" and {len(times) - 1:,} more of its rows" if len(times) > 1 else "")
            for name, times in left_out.groupby("track")["time"]
        ]
        rows = "1 row that differs" if len(left_out) == 1 else f"{len(left_out):,} rows that differ"
        yield f"left out {rows} from another of the same track and time: {_some(tracks)}"
    if classes := sorted(set(kept["unknown_class"].unique()) - {""}):
        named = _some([repr(name[:40]) for name in classes])
        yield f"these classes are not recognised, and count as unknown objects: {named}"


def _some(items: list[str]) -> str:
    rest = f"; and {len(items) - MOST_NAMED:,} more" if len(items) > MOST_NAMED else ""
    return "; ".join(items[:MOST_NAMED]) + rest


def _read_file(path: Path) -> tuple[ModuleType, pd.DataFrame]:
    try:
        pieces = [(each, pd.DataFrame(each.read(columns))) for each, columns in _pieces(path)]
        if pieces:
            layout, table = pieces[0][0], pd.concat(table for _, table in pieces)
            check_unit(table[table.pop("yaw_given")], layout.HEADING, layout.IN_DEGREES)
            return layout, identities.with_plain_ids(table)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError as error:  # Of decoding, or of pandas' parser.
        raise InputError(f"{path} is no CSV in UTF-8: {' '.join(str(error).split())}") from None
    raise InputError(f"{path} holds no tracks")


def _pieces(path: Path) -> Iterator[tuple[ModuleType, Columns]]:
    with path.open(encoding="utf-8-sig") as file:
        first_lines = [file.readline(MAX_HEADER) for _ in range(HEADER_WITHIN)]
        header = max(first_lines, key=lambda line: len(KNOWN_COLUMNS & set(_names_in(line))))
        above, separator, names = first_lines.index(header), _separator(header), _names_in(header)
        layout = _layout_of(names)
        file.seek(0)
        # Read as a row, the header fixes the number of cells: a stray separator shifts nothing.
        lines = {"header": None, "chunksize": LINES_AT_ONCE, "skip_blank_lines": False}
        as_text = {"dtype": str, "na_filter": False, "skipinitialspace": True}
        for cells in pd.read_csv(file, sep=separator, skiprows=above, **lines, **as_text):
            # The parser skips rows and not lines, which differ where a title has a stray quote.
            if above and 0 in cells.index and _names_in(separator.join(cells.iloc[0])) != names:
                raise InputError(f"remove the lines above its header, which is line {above + 1}")
            cells = cells.set_axis(names, axis=1).set_axis(cells.index + above + 1)
            if len(cells := cells[(cells != "").any(axis=1) & (cells.index > above + 1)]):
                yield layout, Columns(cells, separator != "," and _has_decimal_commas(cells))


def _separator(line: str) -> str:
    return max(",;\t", key=line.count)


def _names_in(line: str) -> list[str]:
    """`Track ID` and `track-id` are both `track_id`."""
    cells = line.lower().split(_separator(line))
    return [re.sub(r"[\s-]+", "_", cell.replace('"', "").strip()) for cell in cells]


def _has_decimal_commas(cells: pd.DataFrame) -> bool:
    return any(column.str.fullmatch(r"-?[\d.]+,\d+ *").any() for _, column in cells.items())


def _layout_of(names: list[str]) -> ModuleType:
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"the column {twice[0]} is given twice")
    layout = max(LAYOUTS, key=lambda each: len(set(each.COLUMNS) & set(names)))
    if missing := [name for name in layout.COLUMNS if name not in names]:
        if len(missing) == len(layout.COLUMNS):
            known = " or ".join(each.NAME for each in LAYOUTS)
            raise InputError(f"one of its first lines should name the columns of {known}")
        raise InputError(f"of {layout.NAME}'s columns, it lacks {', '.join(missing)}")
    return layout
