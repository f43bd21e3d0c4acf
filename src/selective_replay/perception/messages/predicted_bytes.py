"""Reading autoware_perception_msgs/PredictedObjects straight from its bytes.

rclpy makes three Python objects of each predicted pose, and a busy street has thousands of those.
Here a path stays one array.
"""

import struct
from contextlib import suppress
from types import SimpleNamespace as Fields
from typing import Any

import numpy as np

LITTLE_ENDIAN_CDR, PREAMBLE = b"\0\1", 4
COVARIANCE_BYTES = 36 * 8


def read_predicted(data: bytes) -> Fields | None:
    """Return None if the bytes are not laid out as we know the message."""
    if data[:2] == LITTLE_ENDIAN_CDR:
        with suppress(struct.error, ValueError):
            reader = _Reader(memoryview(data)[PREAMBLE:])
            message = reader.message()
            return message if reader.is_done else None
    return None


class _Reader:
    """In CDR, a number is aligned to its own size, and a sequence begins with its length."""

    def __init__(self, data: memoryview) -> None:
        self._data, self._at = data, 0

    @property
    def is_done(self) -> bool:
        return 0 <= len(self._data) - self._at < 4

    def message(self) -> Fields:
        stamp = self._time()
        (frame,) = self._take(f"{self._count()}s", 1)
        header = Fields(stamp=stamp, frame_id=frame.rstrip(b"\0").decode())
        return Fields(header=header, objects=[self._object() for _ in range(self._count())])

    def _object(self) -> Fields:
        (uuid,), (probability,) = self._take("16s", 1), self._take("f")
        classification = [
            Fields(label=self._take("B", 1)[0], probability=self._take("f")[0])
            for _ in range(self._count())
        ]
        pose = self._take(f"7d{COVARIANCE_BYTES}x", 8)
        orientation = Fields(x=pose[3], y=pose[4], z=pose[5], w=pose[6])
        kinematics = Fields(
            initial_pose_with_covariance=Fields(
                pose=Fields(position=_vector(*pose[:3]), orientation=orientation)
            ),
            initial_twist_with_covariance=Fields(twist=self._rates()),
            initial_acceleration_with_covariance=Fields(accel=self._rates()),
            predicted_paths=[self._path() for _ in range(self._count())],
        )
        shape = Fields(
            type=self._take("B", 1)[0],
            footprint=Fields(points=[_vector(*self._take("3f")) for _ in range(self._count())]),
            dimensions=_vector(*self._take("3d", 8)),
        )
        return Fields(
            object_id=Fields(uuid=uuid),
            existence_probability=probability,
            classification=classification,
            kinematics=kinematics,
            shape=shape,
        )

    def _path(self) -> Fields:
        count = self._count()
        self._at += -self._at % 8 if count else 0
        poses = np.frombuffer(self._data, "<f8", 7 * count, self._at).reshape(count, 7)
        self._at += poses.nbytes
        return Fields(path=poses, time_step=self._time(), confidence=self._take("f")[0])

    def _rates(self) -> Fields:
        values = self._take(f"6d{COVARIANCE_BYTES}x", 8)
        return Fields(linear=_vector(*values[:3]), angular=_vector(*values[3:]))

    def _time(self) -> Fields:
        sec, nanosec = self._take("iI")
        return Fields(sec=sec, nanosec=nanosec)

    def _count(self) -> int:
        return self._take("I")[0]

    def _take(self, layout: str, alignment: int = 4) -> tuple[Any, ...]:
        start = self._at + -self._at % alignment
        self._at = start + struct.calcsize(f"<{layout}")
        return struct.unpack_from(f"<{layout}", self._data, start)


def _vector(x: float, y: float, z: float) -> Fields:
    return Fields(x=x, y=y, z=z)
