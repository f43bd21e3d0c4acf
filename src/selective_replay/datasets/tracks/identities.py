"""Which rows of a recording belong to which road user."""

import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

from selective_replay.errors import InputError

MOMENT = ["track", "time"]
WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]0+")
FRACTION = re.compile(r"-?\d+[.,]0*[1-9]\d*")
SCIENTIFIC = re.compile(r"\d([.,]\d{1,30})?e\+\d\d", re.IGNORECASE)
FAR_APART = 5.0
"""Metres between two rows of one id and time, past which they are of two road users."""
MOST_SHARED, ALWAYS_READ = 0.1, 100
"""The part, and the number, of such rows past which a file's ids do not tell its tracks apart."""


def plain_id(text: str) -> str:
    """Return `17` for a whole number that was saved as a float, such as `17.0` or `1.7e+01`."""
    if whole := WHOLE_FLOAT.fullmatch(text):
        return whole[1]
    if SCIENTIFIC.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number):
        return str(int(number))
    return text


def with_plain_ids(table: pd.DataFrame) -> pd.DataFrame:
    ids = table["track"].unique()
    if any(
        map(FRACTION.fullmatch, ids)
    ):  # Beside `17.1`, as SUMO numbers a flow, `17.0` is a name.
        return table
    return table.assign(track=table["track"].map({each: plain_id(each) for each in ids}))


def joined(tables: Sequence[pd.DataFrame], paths: Sequence[Path]) -> pd.DataFrame:
    """Files may each count from 1. An id that is in two places at once gets its file's name."""
    whole = tables[0]
    for table, path in zip(tables[1:], paths[1:], strict=True):
        both = table.merge(whole.drop_duplicates(MOMENT), on=MOMENT, suffixes=("", "_other"))
        taken = (_apart(both) > FAR_APART).groupby(both["track"]).mean() > 0.5
        ids = table["track"]
        own = ids.mask(ids.isin(taken.index[taken]), ids + f" ({path.name})")
        whole = pd.concat([whole, table.assign(track=own)])
    return whole


def one_row_a_moment(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows to keep, and those that differ from a kept row of their track and time.

    Of such rivals, the one that best continues its track is kept, or else the first.
    """
    table = table.drop_duplicates().reset_index(drop=True)
    contested = table.duplicated(MOMENT, keep=False)
    if not contested.any():
        return table, table[contested]
    rivals = table[contested].sort_values("time", kind="stable")
    sure = table.loc[~contested, [*MOMENT, "x", "y", "vx", "vy"]].sort_values("time")
    pairs = pd.merge_asof(
        rivals,
        sure.assign(seen=sure["time"]),
        on="time",
        by="track",
        direction="nearest",
        suffixes=("", "_other"),
    )
    for axis in "xy":
        pairs[f"{axis}_other"] += pairs[f"v{axis}_other"] * (pairs["time"] - pairs["seen"])
    rivals = rivals.iloc[np.argsort(_apart(pairs).to_numpy(), kind="stable")]
    left_out = rivals[rivals.duplicated(MOMENT)].sort_index()
    kept = table.drop(left_out.index)
    _check_ids_are_unique(left_out.merge(kept, on=MOMENT, suffixes=("", "_other")), len(table))
    return kept, left_out


def _check_ids_are_unique(pairs: pd.DataFrame, rows: int) -> None:
    far = pairs[_apart(pairs) > FAR_APART]
    if len(far) > max(ALWAYS_READ, MOST_SHARED * rows):
        track, time = far.iloc[0][MOMENT]
        raise InputError(
            f"different road users share an id in {len(far):,} rows, such as track {track[:40]} at "
            f"{time:g} s. If the file holds several recordings, split it. If a spreadsheet has "
            "rounded its ids or times, use the original file"
        )


def _apart(pairs: pd.DataFrame) -> pd.Series:
    return np.hypot(pairs["x"] - pairs["x_other"], pairs["y"] - pairs["y_other"])
