"""Reading bags that are mostly camera images, beside bare rosbags. Needs 2.2 GB in TMPDIR.

python -m benchmarks.bag_reading
"""

import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader

from selective_replay.datasets.rosbag2.codec import described, encode
from selective_replay.datasets.rosbag2.experience import Experience
from selective_replay.datasets.rosbag2.finding import find_bags
from selective_replay.datasets.rosbag2.plan import ODOMETRY, TF
from selective_replay.datasets.rosbag2.writer import BagWriter
from selective_replay.settings.loading import load_settings

from benchmarks.measuring import HEADER, Row, dearer, in_turn, seconds_each
from studies.drive_bags import AUTOWARE, START, VEHICLE, Sensors, recording
from studies.rigs.sumo_drives import Drive, drives
from studies.rigs.tables import print_table

TYPES = {"/odom": ODOMETRY, "/objects": AUTOWARE, "/tf_static": TF}
IMAGE = "sensor_msgs/msg/CompressedImage"
IMAGE_BYTES = 200_000
SMALL, LARGE = 200 * 10**6, 2 * 10**9


def write(folder: Path, size: int, storage: str, filmed: list[Drive]) -> None:
    """Drives back to back, with an image beside each message of objects."""
    topics = {name: described(name, kind) for name, kind in (TYPES | {"/camera": IMAGE}).items()}
    rng, images = np.random.default_rng(0), size // IMAGE_BYTES
    with closing(BagWriter(folder, topics.values(), storage, 2**40)) as writer:
        for seconds, name, fields in recording(cycle(filmed), Sensors()):
            stamp = START * 10**9 + round(seconds * 1e9)
            writer.write(topics[name], stamp, encode(TYPES[name], fields))
            if name == "/objects":
                noise = np.frombuffer(rng.bytes(IMAGE_BYTES), np.uint8)
                writer.write(topics["/camera"], stamp, encode(IMAGE, {"data": noise}))
                if not (images := images - 1):
                    return


def bare(folder: Path, decode: bool) -> None:
    with AnyReader([folder]) as reader:
        wanted = [each for each in reader.connections if each.topic in TYPES]
        for connection, _, data in reader.messages(wanted):
            if decode:
                reader.deserialize(data, connection.msgtype)


def messages(folder: Path) -> None:
    deque(find_bags(folder)[0].messages(TYPES), 0)


def experience(folder: Path) -> None:
    deque(Experience(find_bags(folder)[0], load_settings(None, [VEHICLE])).pieces(), 0)


def peak_megabytes(folder: Path) -> float:
    return float(
        subprocess.check_output(
            [sys.executable, "-m", "benchmarks.bag_reading", folder], timeout=600
        )
    )


def rows(storage: str, filmed: list[Drive]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name) / "small", Path(name) / "large"
        write(small, SMALL, storage, filmed)
        write(large, LARGE, storage, filmed)
        rivals = {
            "raw": lambda: bare(large, decode=False),
            "messages": lambda: messages(large),
            "decoded": lambda: bare(large, decode=True),
            "experience": lambda: experience(large),
        }
        times = in_turn({key: seconds_each(work, 1) for key, work in rivals.items()}, 3, False)
        less, more = peak_megabytes(small), peak_megabytes(large)
    work = f"{storage}, 2 GB: "
    yield dearer(work + "messages", times["messages"], "rosbags", times["raw"], " s", 1.3)
    base = "rosbags, decoding", times["decoded"]
    yield dearer(work + "all the way to experience", times["experience"], *base, " s", 1.3)
    figures = f"{more:.0f} MB", f"200 MB bag: {less:.0f} MB", f"{more / less:.2f}x"
    yield Row(work + "peak resident memory", *figures, "within 5%", more <= 1.05 * less)


if __name__ == "__main__":
    if sys.argv[1:]:
        experience(Path(sys.argv[1]))
        # Unlike ru_maxrss, this is not inherited from the parent.
        status = Path("/proc/self/status").read_text()
        print(int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6)
    else:
        filmed = list(islice(drives("left2", 0), 20))
        found = (row.cells() for each in ("mcap", "sqlite3") for row in rows(each, filmed))
        print_table(HEADER, found)
