"""A car whose view is blocked, worked out with Shapely, and the grid that Autoware would send."""

from dataclasses import dataclass, field

import numpy as np
import shapely

from studies.drive_bags import header, pose
from studies.rigs.autoware_grid import RESOLUTION, OccupancyGrid
from studies.rigs.autoware_stand_in import CAR, Actor, box
from tests.support.road import ACROSS, Car, Thing, crossing_car

NEAR_LANE = 5.25
"""Where the nearer lane is, for a car that waits at the origin and has no map."""
VAN = Actor(0, CAR, 2.2 - 5j, 1j, 0.0, (6.0, 2.2))
CORNER = box(VAN.centre, VAN.heading, VAN.size)


def shadow(polygon, eye):
    """Of a convex polygon, with the polygon itself."""
    corners = np.array(polygon.exterior.segmentize(0.5).coords)
    away = corners - (eye.real, eye.imag)
    far = corners + 1000 * away / np.hypot(*away.T)[:, None]
    return shapely.MultiPoint(np.vstack((corners, far))).convex_hull


@dataclass
class BlindCar(Car):
    """It perceives only the things that `CORNER` leaves in sight."""

    occupancy: OccupancyGrid = field(default_factory=OccupancyGrid)

    @classmethod
    def meeting(cls, arrivals, van=True, **options):
        """With `van`, perception reports the corner as an object. Without, it is a wall."""
        things = [crossing_car(NEAR_LANE, at, speed=12.0) for at in arrivals]
        parked = [Thing(VAN.centre, ACROSS, size=VAN.size)] * van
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
        self.occupancy.update(complex(self.x + 2.5), [VAN])
        return self.occupancy.message(0) | {"header": header(self.time, "map")}


def grid_fields(time, values, corner, yaw=0.0, frame="map"):
    height, width = np.shape(values)
    info = {"resolution": RESOLUTION, "width": width, "height": height, "origin": pose(corner, yaw)}
    return {"header": header(time, frame), "info": info, "data": values}
