"""What a `PredictedObjects` of 100 objects with 2 or 3 paths each costs the adapter.

python -m benchmarks.predicted_objects
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np

from selective_replay.datasets.rosbag2.codec import encode
from selective_replay.perception.messages import PREDICTED, read_objects
from selective_replay.perception.messages.predicted_bytes import read_predicted
from selective_replay.perception.tracking import Tracker
from selective_replay.scene.prediction import moved_on
from selective_replay.settings.sections import VehicleSettings

from studies.rigs import foreign_messages
from studies.rigs.autoware_stand_in import CAR, Actor, Predicted, predicted_object
from studies.rigs.tables import print_table


def busy_street() -> bytes:
    objects = []
    for name in range(100):
        car = Actor(name, CAR, complex(8 * (name % 10), 10 + 4 * (name // 10)), 1, 8.0, (4.5, 1.8))
        paths = [car.centre + np.arange(31) * (4 + 0.1j * n) for n in range(2 + name % 2)]
        objects.append(predicted_object(Predicted(car, 0.9, paths)))
    return encode(PREDICTED, {"header": {"frame_id": "map"}, "objects": objects})


def milliseconds(data: bytes, parse: Callable[[bytes], Any]) -> float:
    """Of CPU time, from the bytes to the objects of a scene."""
    tracker, times = Tracker(VehicleSettings(), "object"), []
    for cycle in range(15):
        began, detections = time.process_time(), read_objects(PREDICTED, parse(data))
        detections.time = cycle / 10
        moved_on(tracker.follow(detections, np.eye(4), np.eye(4)).objects, 0.05)
        times.append(time.process_time() - began)
    return 1000 * median(times)


def measure() -> None:
    from rclpy.serialization import deserialize_message

    from selective_replay.ros.topics import message_type

    data, kind = busy_street(), message_type(PREDICTED)
    slow = milliseconds(data, lambda data: deserialize_message(data, kind))
    fast = milliseconds(data, read_predicted)
    rows = [
        ["By rclpy", f"{slow:.1f}", "1"],
        ["From the bytes", f"{fast:.1f}", f"{slow / fast:.1f}"],
    ]
    print_table(["Read", "ms a message", "Times as fast"], rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        measure()
    else:  # Only a new process finds the message packages.
        command = [sys.executable, "-m", "benchmarks.predicted_objects", "child"]
        subprocess.run(command, env=os.environ | foreign_messages.environment(), check=True)
