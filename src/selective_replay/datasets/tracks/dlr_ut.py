"""The columns of the trajectories of DLR-UT, the DLR Urban Traffic data set."""

from typing import Any

import numpy as np

from selective_replay.datasets.tracks.columns import Columns
from selective_replay.scene.objects import Label

NAME = "DLR-UT"
LABELS = {
    "classifications_pedestrian": Label.PEDESTRIAN,
    "classifications_bicycle": Label.BICYCLE,
    "classifications_motorbike": Label.MOTORCYCLE,
    "classifications_car": Label.CAR,
    "classifications_van": Label.CAR,
    "classifications_truck": Label.TRUCK,
}
COLUMNS = (
    *("timestamp", "id", "center_easting", "center_northing", "yaw"),
    *("velocity_easting", "velocity_northing", "dimension_length", "dimension_width", *LABELS),
)
FROM_FIRST_STAMP = True
HEADING, IN_DEGREES = "yaw", True


def read(columns: Columns) -> dict[str, Any]:
    chances = np.array([columns.numbers(name) for name in LABELS])
    likeliest = np.array(list(LABELS.values()))[chances.argmax(axis=0)]
    return {
        "track": columns.text("id"),
        "time": columns.iso_seconds("timestamp"),
        "x": columns.numbers("center_easting"),
        "y": columns.numbers("center_northing"),
        "yaw": np.radians(columns.numbers(HEADING)),
        "yaw_given": True,
        "vx": columns.numbers("velocity_easting"),
        "vy": columns.numbers("velocity_northing"),
        "length": columns.sizes("dimension_length"),
        "width": columns.sizes("dimension_width"),
        "label": np.where(chances.any(axis=0), likeliest, Label.UNKNOWN),
        "unknown_class": "",
    }
