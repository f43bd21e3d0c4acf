"""The columns of the INTERACTION data set. Those of its pedestrian files end at `vy`."""

from typing import Any

import numpy as np

from selective_replay.datasets.tracks.classes import ON_FOOT_OR_BICYCLE, class_of
from selective_replay.datasets.tracks.columns import Columns
from selective_replay.scene.objects import Label

NAME = "INTERACTION"
COLUMNS = ("track_id", "timestamp_ms", "agent_type", "x", "y", "vx", "vy")
FROM_FIRST_STAMP = False
HEADING, IN_DEGREES = "psi_rad", False
RUNNING_SPEED = 3.0
USUAL_SIZES = {Label.PEDESTRIAN: (0.6, 0.6), Label.BICYCLE: (1.8, 0.6)}


def read(columns: Columns) -> dict[str, Any]:
    names, vx, vy = columns.text("agent_type"), *map(columns.numbers, ("vx", "vy"))
    kind = names.map({name: class_of(name) for name in names.unique()}).astype(float)
    on_foot_or_not = np.where(np.hypot(vx, vy) < RUNNING_SPEED, Label.PEDESTRIAN, Label.BICYCLE)
    label = np.where(kind == ON_FOOT_OR_BICYCLE, on_foot_or_not, kind.fillna(Label.UNKNOWN))
    usual = np.full((len(label), 2), np.nan)
    for each, size in USUAL_SIZES.items():
        usual[label == each] = size
    if "length" not in columns:
        columns.require("agent_type", kind.notna(), "a known class, such as pedestrian or bicycle")
    course = np.where(np.isnan(usual[:, 0]), np.nan, np.arctan2(vy, vx))
    return {
        "track": columns.text("track_id"),
        "time": columns.numbers("timestamp_ms", limit=1e13) / 1000,
        "x": columns.numbers("x"),
        "y": columns.numbers("y"),
        "yaw": columns.numbers(HEADING, course),
        "yaw_given": columns.given(HEADING),
        "vx": vx,
        "vy": vy,
        "length": columns.sizes("length", usual[:, 0]),
        "width": columns.sizes("width", usual[:, 1]),
        "label": label,
        "unknown_class": names.where(kind.isna(), ""),
    }
