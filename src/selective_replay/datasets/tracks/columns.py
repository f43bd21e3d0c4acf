"""The columns of a piece of a track file, as checked values."""

import numpy as np
import pandas as pd

from selective_replay.errors import InputError
from selective_replay.scene.scene import MAX_MAGNITUDE

NO_VALUE = ("", "nan", "na", "n/a", "null", "none")


class Columns:
    def __init__(self, cells: pd.DataFrame, decimal_comma: bool) -> None:
        """`cells` holds text, and its index is the line in the file."""
        self._cells, self._decimal_comma = cells, decimal_comma

    def __contains__(self, name: str) -> bool:
        return name in self._cells

    def given(self, name: str) -> np.ndarray:
        """Return, for each row, whether it has a value in this column."""
        if name not in self:
            return np.zeros(len(self._cells), bool)
        return ~self._column(name).str.lower().isin(NO_VALUE).to_numpy()

    def text(self, name: str) -> pd.Series:
        values = self._column(name)
        self.require(name, values != "", "a value")
        return values

    def numbers(
        self, name: str, otherwise: np.ndarray | None = None, limit: float = MAX_MAGNITUDE
    ) -> np.ndarray:
        """`otherwise` fills empty cells, or a missing column, wherever it is not NaN."""
        if otherwise is not None and name not in self._cells and not np.isnan(otherwise).any():
            return otherwise
        cells = self._column(name)
        if self._decimal_comma:
            maybe_thousands = cells.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}")
            self.require(name, ~maybe_thousands, "written with no point, beside decimal commas")
            cells = cells.str.replace(",", ".")
        values = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64)
        if np.isnan(values).any():
            cells = cells.str.replace("\N{MINUS SIGN}", "-")
            values = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64)
        if otherwise is not None:
            values = np.where(self.given(name), values, otherwise)
        self.require(name, np.abs(values) < limit, f"a number within ±{limit:g}")
        return values

    def sizes(self, name: str, otherwise: np.ndarray | None = None) -> np.ndarray:
        values = self.numbers(name, otherwise)
        self.require(name, values >= 0, "a size of 0 or more")
        return values

    def iso_seconds(self, name: str) -> np.ndarray:
        stamps = pd.to_datetime(self._column(name), format="ISO8601", utc=True, errors="coerce")
        self.require(name, stamps.notna(), "an ISO 8601 time stamp")
        return (stamps - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()

    def require(self, name: str, valid: np.ndarray | pd.Series, wanted: str) -> None:
        if not valid.all():
            line = self._cells.index[np.argmin(valid)]
            found = self._cells.at[line, name][:40]
            raise InputError(f"line {line}: {name} should be {wanted}, not '{found}'")

    def _column(self, name: str) -> pd.Series:
        if name not in self._cells:
            raise InputError(f"the column {name} is missing")
        return self._cells[name].str.strip()
