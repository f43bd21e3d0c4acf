"""The stops of a recorded drive. Objects and transforms are decoded only around those."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

from selective_replay.bags.codec import decode
from selective_replay.bags.contents import Message
from selective_replay.bags.plan import Plan
from selective_replay.bags.tally import Tally
from selective_replay.drives.crossing import Crossing
from selective_replay.drives.frames import Frames
from selective_replay.drives.moments import Moment, moments_of
from selective_replay.drives.objects import KINDS, read_objects
from selective_replay.drives.stops import MAX_CROSSING, MAX_WAIT, Motion, StopFinder, read_odometry
from selective_replay.drives.tracking import Tracker
from selective_replay.drives.views import views_of
from selective_replay.driving.actions import Result
from selective_replay.errors import InputError
from selective_replay.settings import Settings

SECOND = 10**9
MAX_DELAY = SECOND
"""How much later than the odometry of the same time an object message may be recorded."""
TF_HISTORY = 10 * SECOND
MAX_HELD_BYTES = 512 * 2**20

T = TypeVar("T")


class Stop(NamedTuple):
    crossing: Crossing
    moments: list[Moment]


class _Pending(NamedTuple):
    motions: list[Motion]
    first: int
    last: int


class DriveReader:
    """Headers' stamps place things in time. The times of recording only bound what is held."""

    def __init__(self, plan: Plan, settings: Settings, tally: Tally) -> None:
        self._plan, self._settings, self._tally = plan, settings, tally
        self._finder = StopFinder(settings.vehicle)
        self._fixed = Frames()
        self._held: deque[Message] = deque()
        self._held_bytes = 0
        self._pending: deque[_Pending] = deque()
        self._stopped_at: int | None = None
        self._now = 0

    def add(self, message: Message) -> Iterator[Stop]:
        topic, self._now, data = message
        while self._pending and abs(self._now - self._pending[0].last) > MAX_DELAY:
            yield self._stop(self._pending.popleft())
        if topic.name == self._plan.odometry:
            if motion := self._read(message, read_odometry):
                self._note(self._finder.add(motion))
        elif topic.name.endswith("tf_static"):
            self._read(message, partial(self._fixed.add_tf, static=True))
        else:
            self._held.append(message)
            self._held_bytes += len(data)
            self._let_go()

    def finish(self) -> Iterator[Stop]:
        self._note(self._finder.finish())
        self._tally.counts["stops"] = self._finder.stops
        while self._pending:
            yield self._stop(self._pending.popleft())

    def _note(self, motions: list[Motion]) -> None:
        if motions and self._stopped_at is not None:
            self._pending.append(_Pending(motions, self._stopped_at, self._now))
        if not self._finder.under_way:
            self._stopped_at = None
        elif self._stopped_at is None or self._finder.is_new:
            self._stopped_at = self._now
        else:
            longest = round((MAX_WAIT + MAX_CROSSING) * SECOND)
            self._stopped_at = max(self._stopped_at, self._now - longest)

    def _let_go(self) -> None:
        needed = self._pending[0].first if self._pending else self._stopped_at
        oldest = (self._now if needed is None else needed) - TF_HISTORY
        held = self._held
        while held and (not oldest <= held[0][1] <= self._now or self._held_bytes > MAX_HELD_BYTES):
            self._held_bytes -= len(held.popleft()[2])

    def _read(self, message: Message, convert: Callable[[Any], T]) -> T | None:
        topic, _, data = message
        try:
            return convert(decode(topic, data))
        except (InputError, AttributeError) as error:  # The latter: a type of another version.
            self._tally.refuse(topic.name, error)
            return None

    def _stop(self, pending: _Pending) -> Stop:
        motions, first, last = pending
        frames, sightings = Frames(self._fixed), []
        twist_frame: str = self._settings.bag.twist_frame
        for message in self._held:
            topic, time, _ = message
            if topic.name != self._plan.objects:
                self._read(message, partial(frames.add_tf, static=False))
            elif first - MAX_DELAY <= time <= last + MAX_DELAY:
                usual = KINDS[topic.type].twist_frame
                twist_frame = usual if twist_frame == "auto" or usual == "none" else twist_frame
                if sighting := self._read(message, partial(read_objects, topic.type)):
                    sightings.append(sighting)
        link = motions[0].link
        frames.set_link(link, ((motion.time, motion.pose) for motion in motions))
        crossing, tracker = (
            Crossing(motions, self._settings.vehicle),
            Tracker(twist_frame == "none"),
        )
        views = views_of(sightings, frames, link[0], crossing, tracker, twist_frame)
        moments = moments_of(crossing, views, self._settings.vehicle)
        going = moments[-1].going
        self._tally.counts.update(
            crossings=1,
            contradicted_crossings=int(going is not None and going.result is Result.COLLISION),
            moments=len(moments),
            skipped_moments=sum(each.scene is None or each.going is None for each in moments),
            velocities_checked=tracker.moving,
            velocities_at_odds=tracker.at_odds,
        )
        return Stop(crossing, moments)
