"""Following a blocked view over time: who has gone out of sight, and who may be coming unseen."""

import numpy as np

from selective_replay.scene.hidden import WatchedLanes
from selective_replay.scene.objects import NO_OBJECTS, Label, Objects
from selective_replay.scene.prediction import moved_on
from selective_replay.scene.scene import MAX_OBJECTS
from selective_replay.scene.visibility import Visibility

KEPT_SECONDS = 3.0
"""For how long a track is carried on out of sight. After that, a phantom stands for it."""


class Lookout:
    """It is given each view of one approach to a junction, in the order of time."""

    def __init__(self, lanes: WatchedLanes) -> None:
        self._lanes, self._time = lanes, -np.inf
        self._delays: np.ndarray | None = None
        self._tracks, self._seen_at = NO_OBJECTS, np.empty(0)

    def phantoms(self, time: float, visibility: Visibility) -> Objects:
        lanes, seconds = self._lanes, time - self._time
        hidden = visibility.hides(lanes.points)[None]
        self._delays = lanes.delays(hidden, self._delays if seconds >= 0 else None, seconds)
        self._time = time
        return lanes.phantoms(self._delays)[0]

    def with_kept(self, time: float, objects: Objects, visibility: Visibility) -> Objects:
        """Return the objects, and after them those that have disappeared behind something."""
        ages = time - self._seen_at
        lost = (ages >= 0) & (ages <= KEPT_SECONDS) & ~np.isin(self._tracks.id, objects.id)
        tracks, seen_at = self._tracks, self._seen_at
        self._tracks, self._seen_at = objects, np.full(objects.size, time)
        if not lost.any():
            return objects
        # What has no class and stands, such as a bush, is no road user.
        lost &= tracks.velocity_known & ((tracks.label != Label.UNKNOWN) | (tracks.velocity != 0))
        rows = np.flatnonzero(lost)[: max(0, MAX_OBJECTS - objects.size)]
        nothing = np.empty(len(rows), object)
        tracks, seen_at = tracks.only(rows)._replace(outline=nothing, paths=nothing), seen_at[rows]
        now = moved_on(tracks, time - seen_at)
        # One that should be in sight is still remembered, as it may only have been missed.
        self._tracks = Objects.joined([objects, tracks])
        self._seen_at = np.append(self._seen_at, seen_at)
        return Objects.joined([objects, now.only(visibility.hides(now.position))])
