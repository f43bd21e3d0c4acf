"""Where the shipped `config/` and `sim/` folders are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel and a colcon install carry the folders inside the package; a checkout has them at its top.
SHARE = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parents[1]
