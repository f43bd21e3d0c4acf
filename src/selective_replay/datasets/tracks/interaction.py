"""The columns of the INTERACTION data set. Those of its pedestrian files end at `vy`."""

from typing import Any

import numpy as np

from selective_replay.datasets.tracks.columns import Columns
from selective_replay.scene.objects import Label

NAME = "INTERACTION"
COLUMNS = ("track_id", "timestamp_ms", "agent_type", "x", "y", "vx", "vy")
FROM_FIRST_STAMP = False
EITHER, RUNNING_SPEED = "pedestrian/bicycle", 3.0
LABELS = {label.name.lower(): label for label in Label} | {"van": Label.CAR}
USUAL_SIZES = {Label.PEDESTRIAN: (0.6, 0.6), Label.BICYCLE: (1.8, 0.6)}


def read(columns: Columns) -> dict[str, Any]:
    kind, vx, vy = columns.text("agent_type").str.lower(), *map(columns.numbers, ("vx", "vy"))
    on_foot_or_not = np.where(np.hypot(vx, vy) < RUNNING_SPEED, Label.PEDESTRIAN, Label.BICYCLE)
    label = np.where(kind == EITHER, on_foot_or_not, kind.map(LABELS).fillna(Label.UNKNOWN))
    usual = np.full((len(label), 2), np.nan)
    for each, size in USUAL_SIZES.items():
        usual[label == each] = size
    course = np.where(np.isnan(usual[:, 0]), np.nan, np.arctan2(vy, vx))
    return {
        "track": columns.text("track_id"),
        "time": columns.numbers("timestamp_ms", limit=1e13) / 1000,
        "x": columns.numbers("x"),
        "y": columns.numbers("y"),
        "yaw": columns.numbers("psi_rad", course),
        "vx": vx,
        "vy": vy,
        "length": columns.sizes("length", usual[:, 0]),
        "width": columns.sizes("width", usual[:, 1]),
        "label": label,
    }
