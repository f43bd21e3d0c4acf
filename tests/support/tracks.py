"""Track files of road users whose motion is known in closed form."""

import csv
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

import numpy as np
import yaml

UTM = 604_700 + 5_792_800j
DLR_CLASSES = ("pedestrian", "bicycle", "motorbike", "car", "van", "truck")


class User(NamedTuple):
    name: str
    begin: float
    end: float
    place: object
    """From seconds to x + iy."""
    kind: str = "car"
    size: tuple = (4.5, 1.8)
    facing: complex = 1j

    def state(self, time):
        velocity = (self.place(time + 1e-4) - self.place(time - 1e-4)) / 2e-4
        yaw = np.angle(velocity if abs(velocity) > 0.01 else self.facing)
        return self.place(time), velocity, yaw


def straight(name, begin, start, velocity, seconds, *further):
    return User(name, begin, begin + seconds, lambda t: start + velocity * (t - begin), *further)


def stop_and_go(name, begin, stop=-8j, waits=4.0):
    """It stands, and then sets off northwards at 2 m/s²."""
    went = begin + waits
    return User(name, begin, went + 7, lambda t: stop + 1j * max(0, t - went) ** 2)


def cross_traffic(seconds=120, seed=0):
    """Eastwards along y = 0 and westwards along y = 3.5."""
    rng, users = np.random.default_rng(seed), []
    for number, begin in enumerate(np.arange(0, seconds - 10, 2.5).tolist()):
        way = (1, -1)[number % 2]
        start, speed = -60 * way + 1.75j * (1 - way), way * rng.uniform(10, 14)
        users.append(straight(str(number), begin + rng.integers(15) / 10, start, speed, 10))
    return users


def samples(users):
    for user in users:
        for frame in range(round(user.begin * 10), round(user.end * 10) + 1):
            yield user, frame, *user.state(frame / 10)


def write(file, rows):
    with file.open("w", newline="") as text:
        writer = csv.DictWriter(text, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return file


def interaction_file(file, users, boxes=True):
    rows = [
        {"track_id": user.name, "frame_id": frame, "timestamp_ms": 100 * frame}
        | {"agent_type": user.kind, "x": at.real, "y": at.imag, "vx": v.real, "vy": v.imag}
        | ({"psi_rad": yaw, "length": user.size[0], "width": user.size[1]} if boxes else {})
        for user, frame, at, v, yaw in samples(users)
    ]
    return write(file, rows)


def dlr_file(file, users):
    noon = datetime(2023, 9, 24, 12, tzinfo=timezone.utc)
    rows = [
        {"timestamp": noon + timedelta(milliseconds=100 * frame), "id": user.name}
        | {"center_easting": (at + UTM).real, "center_northing": (at + UTM).imag}
        | {"velocity_easting": v.real, "velocity_northing": v.imag, "yaw": np.degrees(yaw)}
        | {"dimension_length": user.size[0], "dimension_width": user.size[1]}
        | {f"classifications_{kind}": 0.1 + 0.4 * (kind == user.kind) for kind in DLR_CLASSES}
        for user, frame, at, v, yaw in samples(users)
    ]
    return write(file, rows)


def task_file(file, recording, path=(-8j, 40j), **further):
    points = [[float(np.real(point)), float(np.imag(point))] for point in path]
    file.write_text(yaml.safe_dump({"recording": recording, "path": points, **further}))
    return file
