"""How observations are stored: as they come, or in a half or a quarter of the bytes."""

import math

import numpy as np

from selective_replay.errors import InputError, unknown
from selective_replay.memory.fields import OBSERVATIONS, Batch, Columns

PRECISIONS = ("float32", "float16", "uint8")


class Precision:
    """Stores a float type. Observations always go in and come out as float32."""

    def __init__(self, name: str = "float32") -> None:
        self.dtype = np.dtype(name)
        self.compact = name != "float32"
        self._high = float(np.finfo(name if self.dtype.kind == "f" else "float32").max)
        self._low = -self._high

    def check(self, name: str, values: np.ndarray) -> None:
        if self.compact and values.size:
            low, high = values.min(), values.max()
            if low < self._low or high > self._high:
                raise InputError(
                    f"{name} {low if low < self._low else high:g} is out of range: "
                    f"this {self.dtype} memory holds {self._low:g} to {self._high:g}"
                )

    def pack(self, values: np.ndarray) -> np.ndarray:
        return values.astype(self.dtype, copy=False)

    def unpack(self, stored: np.ndarray) -> np.ndarray:
        return stored.astype(np.float32, copy=False)

    def batch_of(self, rows: Columns) -> Batch:
        if self.compact:
            for name in OBSERVATIONS:
                rows[name] = self.unpack(rows[name])
        return Batch(rows)


class Levels(Precision):
    """Stores the nearest of up to 256 even levels."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__("uint8")
        self._low, self._high = low, high
        # Most of a picture is 0. One level is given up so that another falls exactly there.
        around_zero = low < 0 < high
        self._per_unit = (254 if around_zero else 255) / (high - low)
        self._zero = math.ceil(-low * self._per_unit) if around_zero else -low * self._per_unit

    def pack(self, values: np.ndarray) -> np.ndarray:
        return np.rint(values * self._per_unit + self._zero).clip(0, 255).astype(np.uint8)

    def unpack(self, stored: np.ndarray) -> np.ndarray:
        values = stored.astype(np.float32)
        values -= self._zero
        values /= self._per_unit
        return values


def precision_named(name: str, observation_range: tuple[float, float]) -> Precision:
    if name not in PRECISIONS:
        raise unknown("precision", str(name), PRECISIONS)
    if name != "uint8":
        return Precision(name)
    bounds = [float(bound) for bound in np.ravel(observation_range)]
    if len(bounds) != 2 or not -1e30 < bounds[0] < bounds[1] - 1e-30 < 1e30:
        raise InputError(f"observation_range should be (low, high), not {observation_range!r}")
    return Levels(*bounds)
