"""The passages of a recorded drive. Objects and transforms are read only around those."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from selective_replay.errors import InputError
from selective_replay.perception.detections import Detections
from selective_replay.perception.frames import Frames
from selective_replay.perception.odometry import Odometry
from selective_replay.perception.poses import matrices
from selective_replay.perception.tracking import TrackedObjects, Tracker
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.crossing import MAX_WAIT, CrossingMachine, Phase
from selective_replay.vehicle.moments import Moment, moments_of
from selective_replay.vehicle.passage import Passage

SECOND = 10**9
MAX_DELAY = SECOND
"""How much later than the odometry of the same time an object message may arrive."""
TF_HISTORY = 10 * SECOND
MAX_HELD_BYTES = 512 * 2**20

Crossed = tuple[Passage, list[Moment]]


class _Pending(NamedTuple):
    passage: Passage
    first: int
    last: int


class _Held(NamedTuple):
    arrived: int
    size: int
    is_tf: bool
    read: Callable[[Frames], Detections | None]


class DriveHistory:
    """Headers' stamps place things in time. The times of arrival only bound what is held."""

    def __init__(
        self,
        vehicle: VehicleSettings,
        counts: Counter[str],
        refuse: Callable[[InputError], None],
    ) -> None:
        """`refuse` is told of each object message that cannot be placed."""
        self._vehicle, self._counts, self._refuse = vehicle, counts, refuse
        self._machine = CrossingMachine(vehicle)
        self.fixed, self.twist_frame = Frames(), "none"
        self._held: deque[_Held] = deque()
        self._held_bytes = 0
        self._pending: deque[_Pending] = deque()
        self._stopped_at: int | None = None
        self._now = 0

    @property
    def map_fault(self) -> str:
        return self._machine.map_fault

    def advance(self, now: int) -> Iterator[Crossed]:
        """Set the time at which the next messages arrive, and yield the waits that are whole."""
        self._now = now
        while self._pending and abs(now - self._pending[0].last) > MAX_DELAY:
            yield self._moments(self._pending.popleft())

    def add_odometry(self, odometry: Odometry, requested: bool) -> None:
        machine, stops = self._machine, self._machine.stops
        self._note(machine.update(odometry, requested))
        if machine.phase is Phase.DRIVING:
            self._stopped_at = None
        elif self._stopped_at is None or machine.stops > stops:
            self._stopped_at = self._now
        else:
            longest = round((MAX_WAIT + machine.longest_crossing) * SECOND)
            self._stopped_at = max(self._stopped_at, self._now - longest)

    def hold(self, size: int, is_tf: bool, read: Callable[[Frames], Detections | None]) -> None:
        """If a stop needs it, `read` returns the objects, or adds the transforms to the frames."""
        held = self._held
        held.append(_Held(self._now, size, is_tf, read))
        self._held_bytes += size
        needed = self._pending[0].first if self._pending else self._stopped_at
        oldest = (self._now if needed is None else needed) - TF_HISTORY
        while held and (not oldest <= held[0][0] <= self._now or self._held_bytes > MAX_HELD_BYTES):
            self._held_bytes -= held.popleft().size

    def finish(self) -> Iterator[Crossed]:
        self._note(self._machine.finish())
        self._counts["stops"] = self._machine.stops
        while self._pending:
            yield self._moments(self._pending.popleft())

    def _note(self, passage: Passage | None) -> None:
        if passage and self._stopped_at is not None:
            self._pending.append(_Pending(passage, self._stopped_at, self._now))

    def _moments(self, pending: _Pending) -> Crossed:
        passage, first, last = pending
        frames, by_time = self.fixed.copy(), {}
        for arrived, _, is_tf, read in self._held:
            near = is_tf or first - MAX_DELAY <= arrived <= last + MAX_DELAY
            if near and (detections := read(frames)):
                by_time[detections.time] = detections
        frames.set_link(passage.log[0].link, ((each.time, each.pose) for each in passage.log))
        # Outside the passage, we do not know where the vehicle was.
        span = passage.stopped_at - MAX_DELAY / SECOND, passage.ended_at
        ordered = [by_time[time] for time in sorted(by_time) if span[0] <= time <= span[1]]
        views = self._views(ordered, frames, passage)
        return passage, moments_of(passage, views, self._vehicle, self._counts)

    def _views(
        self, ordered: list[Detections], frames: Frames, passage: Passage
    ) -> list[TrackedObjects]:
        times = np.array([each.time for each in ordered])
        transforms = np.tile(np.eye(4), (len(ordered), 1, 1))
        # An empty list says the same in any frame, and often names none.
        for frame in sorted({each.frame for each in ordered if each.names}):
            own = np.array([each.frame == frame and bool(each.names) for each in ordered])
            try:
                transforms[own] = frames.between(frame, passage.log[0].link[0], times[own])
            except InputError as error:
                transforms[own] = np.nan
                for _ in range(own.sum()):
                    self._refuse(error)
        tracker, bases = Tracker(self._vehicle, self.twist_frame), matrices(passage.poses(times))
        views = [
            tracker.follow(detections, transform, base)
            for detections, transform, base in zip(ordered, transforms, bases, strict=True)
            if np.isfinite(transform).all()
        ]
        self._counts.update(
            spoilt_objects=sum(each.spoilt for each in ordered),
            velocities_checked=tracker.moving,
            velocities_at_odds=tracker.at_odds,
        )
        return views
