"""Drives written as a vehicle would record them: odometry and objects, and nothing of ours.

python -m studies.drive_bags FOLDER [DRIVES_FOR_EACH_TASK] [SEED]
"""

import cmath
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.datasets.rosbag2.codec import described, encode
from selective_replay.datasets.rosbag2.plan import ODOMETRY, TF
from selective_replay.datasets.rosbag2.writer import BagWriter
from selective_replay.messages import time_fields
from selective_replay.perception.messages import KINDS
from selective_replay.scene.objects import BOX_FIELDS
from selective_replay.settings.model import Settings

from studies.rigs.sumo_drives import Drive, drives

AUTOWARE, DERIVED, VISION, PREDICTED = KINDS
START, DRIVE_EVERY = 1_750_000_000, 60
MAP_TURN, MAP_SHIFT = cmath.exp(2.1j), 3_500 - 12_000j
REAR_AXLE, LIDAR = 1.4, 1.1
"""Metres from `base_link` to the footprint's centre, and to the sensor."""
VEHICLE = f"vehicle.centre_ahead={REAR_AXLE}"
RANGE = 150.0
REQUEST_TOPIC = "/at_junction"
SUMO_DRIVERS = ("vehicle.margin=0",)
"""What counts as a collision in SUMO."""

Fields = dict[str, Any]
Recorded = tuple[float, str, Fields]


def pose(place: complex, yaw: float) -> Fields:
    turn = {"z": np.sin(yaw / 2), "w": np.cos(yaw / 2)}
    return {"position": {"x": place.real, "y": place.imag}, "orientation": turn}


def header(time: float, frame: str) -> Fields:
    return {"stamp": time_fields(START * 10**9 + round(time * 1e9)), "frame_id": frame}


def transform(time: float, parent: str, child: str, place: complex, yaw: float) -> Fields:
    translation, rotation = pose(place, yaw).values()
    moved = {"translation": translation, "rotation": rotation}
    return {
        "transforms": [
            {"header": header(time, parent), "child_frame_id": child, "transform": moved}
        ]
    }


def one_object(kind: str, name: int, place: complex, yaw: float, speed: float, size: Any) -> Fields:
    where, box = pose(place, yaw), dict(zip("xy", size, strict=True))
    if kind == AUTOWARE:
        twist = {"twist": {"linear": {"x": speed}}}
        return {
            "object_id": {"uuid": list((name + 1).to_bytes(16, "little"))},
            "kinematics": {"pose_with_covariance": {"pose": where}, "twist_with_covariance": twist},
            "shape": {"dimensions": box},
        }
    if kind == PREDICTED:
        fields = one_object(AUTOWARE, name, place, yaw, speed, size)
        return fields | {"kinematics": {f"initial_{k}": v for k, v in fields["kinematics"].items()}}
    if kind == DERIVED:
        twist = {"linear": {"x": speed * np.cos(yaw), "y": speed * np.sin(yaw)}}
        shape = {"type": 1, "dimensions": [*size, 1.5]}
        return {"id": name, "pose": where, "twist": twist, "shape": shape}
    return {"bbox": {"center": where, "size": box}}


@dataclass
class Sensors:
    """Odometry at 50 Hz and objects at 10 Hz. `noise` scales every error, drop and jitter."""

    kind: str = AUTOWARE
    noise: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(self.seed)

    def record(self, drive: Drive, start: float) -> list[Recorded]:
        times = STEP_SECONDS * np.arange(len(drive.scenes))
        ego = np.array([scene.ego for scene in drive.scenes])
        ego[:, 2] = np.unwrap(ego[:, 2])

        def ego_at(time: float) -> tuple[complex, float, float]:
            x, y, yaw, speed = (np.interp(time, times, column) for column in ego.T[:4])
            return complex(x, y) - REAR_AXLE * cmath.exp(1j * yaw), yaw, speed

        recorded = [self._odometry(start + t, *ego_at(t)) for t in self._clock(times[-1], 50)]
        for time in self._clock(times[-1], 10):
            if self._rng.random() >= 0.02 * self.noise:
                base, yaw, _ = ego_at(time)
                objects = list(self._objects(drive, time, base + LIDAR * cmath.exp(1j * yaw), yaw))
                field = "detections" if self.kind == VISION else "objects"
                fields = {"header": header(start + time, "lidar"), field: objects}
                recorded.append((start + time + self._rng.uniform(0.05, 0.12), "/objects", fields))
        return sorted(recorded, key=lambda each: each[0])

    def _error(self, size: float) -> float:
        return self._rng.normal(0, size * self.noise)

    def _clock(self, end: float, rate: float) -> np.ndarray:
        times = np.arange(self._rng.uniform(0, 1 / rate), end, 1 / rate)
        return (times + self._rng.normal(0, 0.002 * self.noise, len(times))).clip(0, end - 1e-6)

    def _odometry(self, time: float, base: complex, yaw: float, speed: float) -> Recorded:
        place = base * MAP_TURN + MAP_SHIFT + complex(self._error(0.03), self._error(0.03))
        fields = {
            "header": header(time, "map"),
            "child_frame_id": "base_link",
            "pose": {"pose": pose(place, yaw + cmath.phase(MAP_TURN) + self._error(0.001))},
            "twist": {"twist": {"linear": {"x": speed + self._error(0.03)}}},
        }
        return time + 0.005, "/odom", fields

    def _objects(self, drive: Drive, time: float, sensor: complex, yaw: float) -> Iterator[Fields]:
        step, share = divmod(time / STEP_SECONDS, 1)
        both = [scene.objects for scene in drive.scenes[int(step) : int(step) + 2]]
        names, first, second = np.intersect1d(both[0].id, both[1].id, True, True)
        before, after = (np.array([getattr(each, n) for n in BOX_FIELDS]) for each in both)
        rows = (1 - share) * before[:, first] + share * after[:, second]
        labelled = zip(names.tolist(), both[0].label[first].tolist(), rows.T, strict=True)
        for name, label, (x, y, heading, vx, vy, *size) in labelled:
            place = (complex(x, y) - sensor) * cmath.exp(-1j * yaw)
            if abs(place) < RANGE and self._rng.random() >= 0.01 * self.noise:
                place += complex(self._error(0.15), self._error(0.15))
                motion = heading - yaw + self._error(0.01), np.hypot(vx, vy) + self._error(0.2)
                sizes = [each + self._error(0.05) for each in size]
                fields = one_object(self.kind, name, place, *motion, sizes)
                if self.kind in (AUTOWARE, PREDICTED):
                    fields["classification"] = [{"label": label, "probability": 1.0}]
                yield fields


def write_bag(folder: Path, kind: str, recorded: Iterable[Recorded], storage: str = "mcap") -> None:
    types = {"/odom": ODOMETRY, "/objects": kind, "/tf": TF, "/tf_static": TF}
    topics = {name: described(name, each) for name, each in types.items()}
    with closing(BagWriter(folder, topics.values(), storage, 2**30)) as writer:
        for time, name, fields in recorded:
            stamp = START * 10**9 + round(time * 1e9)
            writer.write(topics[name], stamp, encode(types[name], fields))


def recording(filmed: Iterable[Drive], sensors: Sensors) -> Iterator[Recorded]:
    yield 0, "/tf_static", transform(0, "base_link", "lidar", LIDAR, 0)
    for number, drive in enumerate(filmed):
        yield from sensors.record(drive, number * DRIVE_EVERY)


def write_tasks(folder: Path, each: int, seed: int) -> None:
    """Write a bag for each task that has none yet. Their names keep the curriculum's order."""
    for number, task in enumerate(Settings().curriculum.tasks):
        bag = folder / f"{number + 1}_{task}"
        if not (bag / "metadata.yaml").exists():
            for cut_off in bag.glob("*.mcap"):
                cut_off.unlink()
            filmed = islice(drives(task, 9 * seed + number), each)
            write_bag(bag, AUTOWARE, recording(filmed, Sensors(seed=9 * seed + number)))


if __name__ == "__main__":
    each, seed = (*map(int, sys.argv[2:]), *(20, 0)[len(sys.argv) - 2 :])
    write_tasks(Path(sys.argv[1]), each, seed)
