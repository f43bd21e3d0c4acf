"""Labelled digits: MNIST, by LeCun, Cortes and Burges, or scikit-learn's small set."""

import gzip
import hashlib
import io
import os
import sys
import zlib
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import numpy as np

from selective_replay.errors import InputError
from selective_replay.experiments.protocol import ProtocolSettings
from selective_replay.persistence.storage import write_file

MIRROR = "https://ossci-datasets.s3.amazonaws.com/mnist/"
# SHA-256 of the unpacked files, as mirrors pack them differently.
CHECKSUMS = {
    "train-images-idx3-ubyte.gz": (
        "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db"
    ),
    "train-labels-idx1-ubyte.gz": (
        "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5"
    ),
    "t10k-images-idx3-ubyte.gz": (
        "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7"
    ),
    "t10k-labels-idx1-ubyte.gz": (
        "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2"
    ),
}
MAX_BYTES = 50_000_000


class Digits(NamedTuple):
    images: np.ndarray
    labels: np.ndarray


def load_digits(experiment: ProtocolSettings) -> tuple[Digits, Digits]:
    """Return the training set and the test set, with flat images from 0 to 1."""
    if experiment.digits == "small":
        from sklearn import datasets

        images, labels = datasets.load_digits(return_X_y=True)
        images, test = (images / 16).astype(np.float32), np.arange(len(labels)) % 4 == 0
        return Digits(images[~test], labels[~test]), Digits(images[test], labels[test])
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "selective_replay" / "mnist"
    folder, mirror = Path(experiment.data or cache).expanduser(), "" if experiment.data else MIRROR
    files = [checked_file(folder / name, checksum, mirror) for name, checksum in CHECKSUMS.items()]
    return _from_idx(*files[:2]), _from_idx(*files[2:])


def checked_file(path: Path, checksum: str, mirror: str) -> bytes:
    """Return a gzipped file's contents. With a mirror, a missing file is downloaded first."""
    download = bool(mirror) and not path.exists()
    origin = mirror + path.name if download else str(path)
    if download:
        print(f"Downloading {origin}", file=sys.stderr)
    try:
        with urlopen(origin, timeout=30) if download else path.open("rb") as source:
            packed = source.read(MAX_BYTES)
        data = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(MAX_BYTES)
        if hashlib.sha256(data).hexdigest() != checksum:
            raise OSError("its checksum is wrong")
        if download:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, packed)
    except (OSError, EOFError, HTTPException, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"cannot use {origin} ({cause}): give a folder with MNIST's files as experiment.data"
        ) from None
    return data


def _from_idx(images: bytes, labels: bytes) -> Digits:
    classes = np.frombuffer(labels, np.uint8, offset=8).astype(np.int64)
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(len(classes), -1)
    return Digits(pixels / np.float32(255), classes)
