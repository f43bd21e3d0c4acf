"""From a map's points to metres in Autoware's `map` frame, as its map loader does it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selective_replay.errors import InputError, missing_extra, unknown
from selective_replay.settings.documents import read_mapping

INFO = "map_projector_info.yaml"
TYPES = "local", "mgrs", "localcartesianutm", "localcartesian", "transversemercator"
MGRS_SQUARE = 100_000


class Point(NamedTuple):
    """As the file has them. Those that it lacks are empty."""

    latitude: str
    longitude: str
    local_x: str
    local_y: str


def projected(points: list[Point], info_file: Path | None) -> tuple[np.ndarray, bool]:
    """Return each as x + iy, and whether that is by MGRS.

    Such points all count from the first one's square, so that a lanelet across its edge keeps its
    shape. Autoware counts each from its own square: see `square_of`.
    """
    info = read_mapping(info_file) if info_file else {"projector_type": _usual_type(points)}
    if (kind := str(info.get("projector_type", "")).strip().lower()) not in TYPES:
        raise InputError(f"in {INFO}: {unknown('projector_type', kind[:80], TYPES)}")
    if kind == "local":
        x, y = _numbers([each[2:] for each in points], "local_x and local_y of each point").T
        return x + 1j * y, False
    degrees = _numbers([each[:2] for each in points], "lat and lon of each point")
    if kind == "mgrs":
        places = _forward(degrees, degrees[0], utm=True, from_origin=False)
        return places - square_of(places[0]), True
    given = info.get("map_origin")
    origin = [given.get(name, "") for name in Point._fields[:2]] if isinstance(given, dict) else []
    (origin,) = _numbers([origin or ["", ""]], f"map_origin in {INFO}")
    # Over a map's few kilometres, a transverse Mercator is a scaled plane to a centimetre.
    scale = info.get("scale_factor", "0.9996") if kind == "transversemercator" else "1"
    factor = _numbers([scale], f"scale_factor in {INFO}")
    return factor * _forward(degrees, origin, utm=kind.endswith("utm"), from_origin=True), False


def square_of(place: complex) -> complex:
    """Return the corner of the MGRS square that holds a place."""
    return complex(place.real // MGRS_SQUARE, place.imag // MGRS_SQUARE) * MGRS_SQUARE


def _usual_type(points: list[Point]) -> str:
    """Without a projector's file, Autoware takes MGRS unless every latitude and longitude is 0."""
    degrees = [[text.strip() or "0" for text in each[:2]] for each in points]
    return "mgrs" if _numbers(degrees, "lat and lon of each point").any() else "local"


def _numbers(texts: Sequence[object], what: str) -> np.ndarray:
    try:
        if (np.abs(numbers := np.array(texts, float)) < 1e8).all():
            return numbers
    except (TypeError, ValueError):
        pass
    raise InputError(f"it needs numbers for {what}")


def _forward(degrees: np.ndarray, origin: np.ndarray, utm: bool, from_origin: bool) -> np.ndarray:
    try:
        from lanelet2.core import GPSPoint
        from lanelet2.io import Origin
        from lanelet2.projection import LocalCartesianProjector, UtmProjector
    except ImportError:
        raise missing_extra("lanelet2", "map") from None
    try:
        start = Origin(*origin.tolist())
        projector = (
            UtmProjector(start, from_origin, False) if utm else LocalCartesianProjector(start)
        )
        found = (projector.forward(GPSPoint(lat, lon, 0.0)) for lat, lon in degrees.tolist())
        return _numbers([(each.x, each.y) for each in found], "each point's place") @ (1, 1j)
    except RuntimeError as error:
        raise InputError(f"its points cannot be projected: {error}") from None
