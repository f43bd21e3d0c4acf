"""The passes of a recorded drive. Messages are decoded only when they are needed."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from selective_replay.datasets.rosbag2.codec import decode
from selective_replay.datasets.rosbag2.contents import Message, Tally
from selective_replay.datasets.rosbag2.history import SECOND, DriveHistory
from selective_replay.datasets.rosbag2.plan import Plan
from selective_replay.errors import InputError
from selective_replay.perception.detections import Detections
from selective_replay.perception.frames import Frames
from selective_replay.perception.messages import read_objects, twist_frame_of
from selective_replay.perception.messages.occupancy_grid import read_grid
from selective_replay.perception.odometry import Odometer, read_odometry
from selective_replay.scene.visibility import Grid
from selective_replay.settings.model import Settings
from selective_replay.vehicle.accounts import Account
from selective_replay.vehicle.moments import Review
from selective_replay.vehicle.request import Request

T = TypeVar("T")


class DriveReader:
    def __init__(self, plan: Plan, settings: Settings, tally: Tally) -> None:
        self._plan, self._tally, self._twist_frame = plan, tally, settings.bag.twist_frame
        self._history = DriveHistory(
            settings.vehicle, tally.counts, partial(tally.refuse, plan.objects)
        )
        self._odometer, self._request = Odometer(), Request()

    def tell(self, on_pass: Callable[[Account], None] | None) -> None:
        self._history.on_pass = on_pass

    def add(self, message: Message) -> Iterator[Review]:
        topic, time, data = message
        history = self._history
        yield from history.advance(time)
        if topic.name == self._plan.odometry:
            self._odometry(message)
        elif topic.name == self._plan.objects:
            history.twist_frame = twist_frame_of(topic.type, self._twist_frame)
            history.hold(len(data), False, partial(self._objects, message))
        elif topic.name == self._plan.visibility:
            history.hold(len(data), False, partial(self._grid, message))
        elif topic.name == self._plan.request:
            self._read(message, lambda request: self._request.add(request.data, time / SECOND))
        elif topic.name.endswith("tf_static"):
            self._read(message, partial(history.fixed.add_tf, static=True))
        else:
            history.hold(len(data), True, partial(self._transforms, message))

    def finish(self) -> Iterator[Review]:
        cause = "they break with the messages before and after them"
        self._tally.refuse(self._plan.odometry, cause, self._odometer.outliers)
        return self._history.finish()

    def _odometry(self, message: Message) -> None:
        read = self._read(message, read_odometry)
        odometry = read and self._odometer.add(read)
        if read is None or (odometry and odometry.fault):
            self._tally.counts["unusable_odometry"] += 1
        if odometry:
            if odometry.fault:
                self._tally.refuse(self._plan.odometry, odometry.fault)
            request = self._request.holds(message[1] / SECOND) if self._plan.request else None
            self._history.add_odometry(odometry, request)
            if fault := self._history.map_fault:
                self._tally.refuse(self._plan.odometry, fault)

    def _objects(self, message: Message, _: Frames) -> Detections | None:
        return self._read(message, partial(read_objects, message[0].type))

    def _grid(self, message: Message, _: Frames) -> Grid | None:
        return self._read(message, read_grid)

    def _transforms(self, message: Message, frames: Frames) -> None:
        self._read(message, partial(frames.add_tf, static=False))

    def _read(self, message: Message, convert: Callable[[Any], T]) -> T | None:
        topic, _, data = message
        try:
            return convert(decode(topic, data))
        except (InputError, AttributeError) as error:  # The latter: a type of another version.
            self._tally.refuse(topic.name, error)
            return None
