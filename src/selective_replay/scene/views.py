"""What perception gave at one moment."""

from typing import NamedTuple

from selective_replay.scene.objects import NO_OBJECTS, Objects
from selective_replay.scene.visibility import Grid, Visibility


class TrackedObjects(NamedTuple):
    time: float
    objects: Objects
    detected: int
    """So many of the objects are in this message. The rest are carried on from earlier ones."""
    hidden: Objects = NO_OBJECTS
    """Who might be coming where perception could not see, as in a `Scene`."""
    visibility: Visibility | None = None
    grid: Grid | None = None
    """The one that came at about the same time, if any did."""
