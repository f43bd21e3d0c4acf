"""The stops of a drive, recorded or live. Objects and transforms are read only around those."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from selective_replay.drives.crossing import Crossing
from selective_replay.drives.frames import Frames
from selective_replay.drives.moments import Moment, moments_of
from selective_replay.drives.objects import Sighting, twist_frame_of
from selective_replay.drives.stops import MAX_CROSSING, MAX_WAIT, Motion, StopFinder
from selective_replay.drives.tracking import Tracker
from selective_replay.drives.views import views_of
from selective_replay.driving.actions import Result
from selective_replay.settings import Settings

SECOND = 10**9
MAX_DELAY = SECOND
"""How much later than the odometry of the same time an object message may arrive."""
TF_HISTORY = 10 * SECOND
MAX_HELD_BYTES = 512 * 2**20


class Stop(NamedTuple):
    crossing: Crossing
    moments: list[Moment]


class _Pending(NamedTuple):
    motions: list[Motion]
    first: int
    last: int


class _Held(NamedTuple):
    arrived: int
    size: int
    kind: str
    """The objects' type, or empty for transforms."""
    read: Callable[[Frames], Sighting | None]


class History:
    """Headers' stamps place things in time. The times of arrival only bound what is held."""

    def __init__(self, settings: Settings, counts: Counter[str]) -> None:
        self._settings, self._counts = settings, counts
        self._finder = StopFinder(settings.vehicle)
        self.fixed = Frames()
        self._held: deque[_Held] = deque()
        self._held_bytes = 0
        self._pending: deque[_Pending] = deque()
        self._stopped_at: int | None = None
        self._now = 0

    def advance(self, now: int) -> Iterator[Stop]:
        """Set the time at which the next messages arrive, and yield the stops that are whole."""
        self._now = now
        while self._pending and abs(now - self._pending[0].last) > MAX_DELAY:
            yield self._stop(self._pending.popleft())

    def add_motion(self, motion: Motion) -> None:
        self._note(self._finder.add(motion))

    def hold(self, size: int, kind: str, read: Callable[[Frames], Sighting | None]) -> None:
        """If a stop needs it, `read` returns the objects, or adds the transforms to the frames."""
        held = self._held
        held.append(_Held(self._now, size, kind, read))
        self._held_bytes += size
        needed = self._pending[0].first if self._pending else self._stopped_at
        oldest = (self._now if needed is None else needed) - TF_HISTORY
        while held and (not oldest <= held[0][0] <= self._now or self._held_bytes > MAX_HELD_BYTES):
            self._held_bytes -= held.popleft().size

    def finish(self) -> Iterator[Stop]:
        self._note(self._finder.finish())
        self._counts["stops"] = self._finder.stops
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

    def _stop(self, pending: _Pending) -> Stop:
        motions, first, last = pending
        frames, sightings, twist_frame = Frames(self.fixed), [], "none"
        for arrived, _, kind, read in self._held:
            near = not kind or first - MAX_DELAY <= arrived <= last + MAX_DELAY
            if near and (sighting := read(frames)):
                sightings.append(sighting)
                twist_frame = twist_frame_of(kind, self._settings.bag.twist_frame)
        link, vehicle = motions[0].link, self._settings.vehicle
        frames.set_link(link, ((motion.time, motion.pose) for motion in motions))
        crossing, tracker = Crossing(motions, vehicle), Tracker(twist_frame == "none")
        views = views_of(sightings, frames, link[0], crossing.centres, tracker, twist_frame)
        moments = moments_of(crossing, views, vehicle)
        going = moments[-1].going
        self._counts.update(
            crossings=1,
            contradicted_crossings=int(going is not None and going.result is Result.COLLISION),
            moments=len(moments),
            skipped_moments=sum(each.scene is None or each.going is None for each in moments),
            velocities_checked=tracker.moving,
            velocities_at_odds=tracker.at_odds,
        )
        return Stop(crossing, moments)
