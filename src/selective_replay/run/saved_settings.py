"""A run's settings.yaml. Its checksum covers the values, so comments and layout are free."""

import re
import zlib
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from selective_replay.errors import InputError
from selective_replay.persistence.outputs import is_taken
from selective_replay.persistence.storage import Damaged
from selective_replay.settings.documents import MAX_BYTES, parse_yaml, validate
from selective_replay.settings.loading import parameter_file, read_config
from selective_replay.settings.model import Settings

_CHECKSUM = re.compile(rb"# crc32 ([0-9a-f]{8})")


def signed(settings: Settings) -> bytes:
    """A file that was cut short would be valid YAML, for other settings."""
    text = parameter_file(settings.flat()).encode()
    return text + b"# crc32 %b: to change anything, make a copy.\n" % _checksum(text)


def is_signed(path: Path) -> bool:
    return is_taken(path) and path.is_file() and bool(_CHECKSUM.search(_head(path)))


def read_settings(path: Path) -> Settings:
    return validate(Settings, deepcopy(_values_in(path, _head(path))))


@lru_cache(maxsize=8)
def _values_in(path: Path, data: bytes) -> dict[str, Any]:
    """One command reads the file many times, and YAML is slow."""
    try:
        parse_yaml(data, "it")  # For its limits.
        whole = _checksum(data) in _CHECKSUM.findall(data)
    except (InputError, yaml.YAMLError, ValueError):
        whole = False
    if not whole:
        raise Damaged(path, "its values do not match its checksum")
    return read_config(path)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES)


@lru_cache(maxsize=8)
def _checksum(text: bytes) -> bytes:
    plain = yaml.safe_dump(yaml.safe_load(text), sort_keys=False, allow_unicode=True)
    return b"%08x" % zlib.crc32(plain.encode())
