"""Finding headings in the wrong unit, by comparing them with the direction of travel."""

import numpy as np
import pandas as pd

from selective_replay.errors import InputError

MOVING_SPEED = 1.0
TOLERANCE = 0.3
"""Radians by which a heading may differ from the direction of travel, and still fit it."""
FULL_TURN = 2 * np.pi + 0.1
TELLING_SHARE = 0.1


def check_unit(rows: pd.DataFrame, column: str, in_degrees: bool) -> None:
    """`rows` have headings from the file, which were read as degrees or as radians."""
    yaw, velocity = rows["yaw"].to_numpy(), rows["vx"].to_numpy() + 1j * rows["vy"].to_numpy()
    moving = np.abs(velocity) > MOVING_SPEED
    as_read, as_other = (
        moving & (np.abs(np.angle(velocity * np.exp(-1j * each))) < TOLERANCE)
        for each in (yaw, np.degrees(yaw) if in_degrees else np.radians(yaw))
    )
    only_as_read, only_as_other = (as_read & ~as_other).sum(), (as_other & ~as_read).sum()
    wrong = only_as_other > max(2 * only_as_read, TELLING_SHARE * moving.sum())
    # Radians may run on past a full turn, as in a roundabout, but then they fit the motion.
    if not in_degrees and (beyond := np.abs(yaw) > FULL_TURN).any():
        wrong |= only_as_read <= (moving & beyond).sum() / 4
    if wrong:
        found, wanted = ("radians", "degrees") if in_degrees else ("degrees", "radians")
        largest = np.abs(np.degrees(yaw) if in_degrees else yaw).max()
        raise InputError(
            f"{column} seems to hold {found}, with values up to {largest:.4g}: convert it to "
            f"{wanted}, counted anticlockwise from the x axis"
        )
