"""The stops of a recorded drive. Messages are decoded only when they are needed."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from selective_replay.bags.codec import decode
from selective_replay.bags.contents import Message
from selective_replay.bags.plan import Plan
from selective_replay.bags.tally import Tally
from selective_replay.drives.frames import Frames
from selective_replay.drives.history import History, Stop
from selective_replay.drives.objects import Sighting, read_objects
from selective_replay.drives.stops import read_odometry
from selective_replay.errors import InputError
from selective_replay.settings import Settings

T = TypeVar("T")


class DriveReader:
    def __init__(self, plan: Plan, settings: Settings, tally: Tally) -> None:
        self._plan, self._tally = plan, tally
        self._history = History(settings, tally.counts)

    def add(self, message: Message) -> Iterator[Stop]:
        topic, time, data = message
        history = self._history
        yield from history.advance(time)
        if topic.name == self._plan.odometry:
            if motion := self._read(message, read_odometry):
                history.add_motion(motion)
        elif topic.name == self._plan.objects:
            history.hold(len(data), topic.type, partial(self._objects, message))
        elif topic.name.endswith("tf_static"):
            self._read(message, partial(history.fixed.add_tf, static=True))
        else:
            history.hold(len(data), "", partial(self._transforms, message))

    def finish(self) -> Iterator[Stop]:
        return self._history.finish()

    def _objects(self, message: Message, _: Frames) -> Sighting | None:
        return self._read(message, partial(read_objects, message[0].type))

    def _transforms(self, message: Message, frames: Frames) -> None:
        self._read(message, partial(frames.add_tf, static=False))

    def _read(self, message: Message, convert: Callable[[Any], T]) -> T | None:
        topic, _, data = message
        try:
            return convert(decode(topic, data))
        except (InputError, AttributeError) as error:  # The latter: a type of another version.
            self._tally.refuse(topic.name, error)
            return None
