"""The passages of a recorded drive. Objects and transforms are read only around those."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from selective_replay.errors import InputError
from selective_replay.perception.detections import Detections
from selective_replay.perception.frames import Frames
from selective_replay.perception.messages.occupancy_grid import MAX_AGE
from selective_replay.perception.odometry import Odometry
from selective_replay.perception.poses import matrices
from selective_replay.perception.tracking import Tracker
from selective_replay.scene.views import TrackedObjects
from selective_replay.scene.visibility import Grid
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.accounts import BROKEN, Account, account_of, unreviewed
from selective_replay.vehicle.moments import Review, review
from selective_replay.vehicle.passage import Passage
from selective_replay.vehicle.passes import Drive

SECOND = 10**9
MAX_DELAY = SECOND
"""How much later than the odometry of the same time an object message may arrive."""
TF_HISTORY = 10 * SECOND
MAX_HELD_BYTES = 512 * 2**20


class _Pending(NamedTuple):
    passage: Passage
    first: int
    last: int


class _Held(NamedTuple):
    arrived: int
    size: int
    is_tf: bool
    read: Callable[[Frames], Detections | Grid | None]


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
        self._drive = Drive(vehicle, commanded=False)
        self.fixed, self.twist_frame = Frames(), "none"
        self._held: deque[_Held] = deque()
        self._held_bytes = 0
        self._pending: deque[_Pending] = deque()
        self._arrivals: deque[tuple[float, int]] = deque()
        """The clock of each odometry that a pass still holds, and when it arrived."""
        self._now = 0
        self.on_pass: Callable[[Account], None] | None = None
        """It is told of every pass, also of those that teach nothing."""

    @property
    def map_fault(self) -> str:
        return self._drive.map_fault

    def advance(self, now: int) -> Iterator[Review]:
        """Set the time at which the next messages arrive, and yield the passes that are whole."""
        self._now = now
        while self._pending and abs(now - self._pending[0].last) > MAX_DELAY:
            yield from self._review(self._pending.popleft())

    def add_odometry(self, odometry: Odometry, request: bool | None) -> None:
        drive, arrivals = self._drive, self._arrivals
        drive.update(odometry, request)
        arrivals.append((odometry.clock, self._now))
        self._take_passes()
        logs = (each.odometry for each in (*drive.leaving, drive.current) if each)
        oldest = min((log[0].clock for log in logs), default=odometry.clock)
        while arrivals[0][0] < oldest:
            arrivals.popleft()

    def hold(
        self, size: int, is_tf: bool, read: Callable[[Frames], Detections | Grid | None]
    ) -> None:
        """If a pass needs it, `read` returns objects or a grid, or adds transforms to frames."""
        held = self._held
        held.append(_Held(self._now, size, is_tf, read))
        self._held_bytes += size
        logging = self._drive.current or self._drive.leaving
        needed = self._arrivals[0][1] if logging else self._now
        oldest = (self._pending[0].first if self._pending else needed) - TF_HISTORY
        while held and (not oldest <= held[0][0] <= self._now or self._held_bytes > MAX_HELD_BYTES):
            self._held_bytes -= held.popleft().size

    def finish(self) -> Iterator[Review]:
        self._drive.finish()
        self._take_passes()
        self._counts["stops"] = self._drive.stops
        while self._pending:
            yield from self._review(self._pending.popleft())

    def _take_passes(self) -> None:
        while self._drive.ended:
            if (passed := self._drive.ended.popleft()).is_whole:
                first = next(
                    at for clock, at in self._arrivals if clock >= passed.odometry[0].clock
                )
                self._pending.append(_Pending(Passage(passed, self._vehicle), first, self._now))
            elif self.on_pass:
                for record in unreviewed(passed, BROKEN):
                    self.on_pass(Account(record._replace(id="")))

    def _review(self, pending: _Pending) -> Iterator[Review]:
        passage, first, last = pending
        frames, by_time, grids = self.fixed.copy(), {}, {}
        for arrived, _, is_tf, read in self._held:
            near = is_tf or first - MAX_DELAY <= arrived <= last + MAX_DELAY
            found = read(frames) if near else None
            if isinstance(found, Grid):
                grids[found.time] = found
            elif found:
                by_time[found.time] = found
        frames.set_link(passage.log[0].link, ((each.time, each.pose) for each in passage.log))
        # Outside the passage, we do not know where the vehicle was.
        span = passage.log[0].time - MAX_DELAY / SECOND, passage.log[-1].time
        ordered = [by_time[time] for time in sorted(by_time) if span[0] <= time <= span[1]]
        views = self._views(ordered, frames, passage)
        if grids:
            views = _with_grids(views, grids, frames, passage.log[0].link[0])
        reviewed = review(passage, views, self._counts)
        if self.on_pass and (account := account_of(passage, views, reviewed, self._vehicle)):
            self.on_pass(account)
        if reviewed:
            yield reviewed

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


def _with_grids(
    views: list[TrackedObjects], grids: dict[float, Grid], frames: Frames, frame: str
) -> list[TrackedObjects]:
    """Give each view the grid that is nearest in time, if that is recent and can be placed."""
    times = np.array(list(grids))

    def grid_at(time: float) -> Grid | None:
        grid = grids[times[np.abs(times - time).argmin()]]
        if abs(grid.time - time) > MAX_AGE:
            return None
        transform = frames.between(grid.frame, frame, np.array([grid.time]))[0]
        return grid.placed(transform) if np.isfinite(transform).all() else None

    return [view._replace(grid=grid_at(view.time)) for view in views]
