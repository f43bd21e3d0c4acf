"""A car whose view is blocked, worked out with Shapely, and the grid that Autoware would send."""

from dataclasses import dataclass, field

import numpy as np
import shapely

from studies.drive_bags import header, pose
from tests.support.road import ACROSS, Car, Thing, crossing_car

CELLS, RESOLUTION = 300, 0.5
NEAR_LANE = 5.25
"""Where the nearer lane is, for a car that waits at the origin and has no map."""
CORNER = shapely.box(1.1, -8.0, 3.3, -2.0)


def shadow(polygon, eye):
    """Of a convex polygon, with the polygon itself."""
    corners = np.array(polygon.exterior.segmentize(0.5).coords)
    away = corners - (eye.real, eye.imag)
    far = corners + 1000 * away / np.hypot(*away.T)[:, None]
    return shapely.MultiPoint(np.vstack((corners, far))).convex_hull


@dataclass
class BlindCar(Car):
    """It perceives only the things that `CORNER` leaves in sight."""

    occupancy: np.ndarray = field(default_factory=lambda: np.full((CELLS, CELLS), 0.5))

    @classmethod
    def meeting(cls, arrivals, van=True, **options):
        """With `van`, perception reports the corner as an object. Without, it is a wall."""
        things = [crossing_car(NEAR_LANE, at, speed=12.0) for at in arrivals]
        parked = [Thing(2.2 - 5j, ACROSS, size=(6.0, 2.2))] * van
        return cls(things=things + parked, **options)

    def objects(self):
        dark = shadow(CORNER, complex(self.x + 2.5))
        for thing in (each for each in self.things if each.speed):
            place = thing.place_at(self.time)
            body = shapely.box(
                place.real - 0.9, place.imag - 2.25, place.real + 0.9, place.imag + 2.25
            )
            thing.since = np.inf if dark.contains(body) or abs(place) > 100 else -np.inf
        found = super().objects()
        for thing in self.things:
            thing.since = -np.inf
        return found

    def grid(self):
        """Values are 1 to 99, and a free cell that becomes hidden takes 21 frames to reach 43."""
        steps = RESOLUTION * (np.arange(CELLS) + 0.5 - CELLS / 2)
        dark, before = shadow(CORNER, complex(self.x + 2.5)), self.occupancy
        hidden = shapely.contains_xy(dark, steps, steps[:, None])
        free = 0.2 * before / (0.2 * before + 0.8 * (1 - before))
        self.occupancy = np.where(hidden, (before + 0.05) / 1.1, free).clip(0.01, 0.99)
        return grid_fields(
            self.time, np.rint(100 * self.occupancy), -RESOLUTION * CELLS / 2 * (1 + 1j)
        )


def grid_fields(time, values, corner, yaw=0.0, frame="map"):
    height, width = np.shape(values)
    info = {"resolution": RESOLUTION, "width": width, "height": height, "origin": pose(corner, yaw)}
    return {"header": header(time, frame), "info": info, "data": values}
