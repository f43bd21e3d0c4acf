"""Where the ego's footprint will be after each distance, and how fast it may be there."""

from typing import Any, NamedTuple

import numpy as np

SPACING = 0.5
TANGENT_REACH = 0.5
"""A path's direction is taken between points this far to either side, as planners' paths jitter."""
CURVE_METRES = 3.0
"""Curvature is averaged over this length, since a path's corners are sharper than any turn."""
UNLIMITED = 100.0


class Route(NamedTuple):
    """Poses of the footprint at rising distances. Beyond either end, the nearest pose holds."""

    distance: np.ndarray
    centre: np.ndarray
    """As x + iy."""
    yaw: np.ndarray
    """Unwrapped, so that it can be interpolated."""
    speed: np.ndarray
    """The most that the vehicle will drive at each pose, with its braking for what lies ahead."""

    @classmethod
    def along(
        cls, line: np.ndarray, distance: np.ndarray, front: float, back: float | None = None
    ) -> "Route":
        """Lead two points of the vehicle along a line, which goes straight on beyond its ends.

        `front` and `back` are metres ahead of the footprint's centre. With no `back`, one point is
        led, such as a rear axle, and the vehicle faces along the line there.
        """
        if back is None:
            front, back = front + TANGENT_REACH, front - TANGENT_REACH
        line = line[np.append(True, line[1:] != line[:-1])]
        beyond = np.abs(distance).max() + abs(front) + abs(back)
        ends = np.exp(1j * np.angle((line[0] - line[1], line[-1] - line[-2])))
        line = np.concatenate(([line[0] + beyond * ends[0]], line, [line[-1] + beyond * ends[1]]))
        places = beyond + distance + np.array([[front], [back]])
        ahead, behind = np.interp(places, lengths_along(line), line)
        yaw = np.unwrap(np.angle(ahead - behind))
        centre = ahead - front * np.exp(1j * yaw)
        return cls(distance, centre, yaw, np.full(len(distance), UNLIMITED))

    def poses(self, distances: Any) -> tuple[Any, Any]:
        """Return the centres and the yaws, for one distance or for an array of them."""
        return (
            np.interp(distances, self.distance, self.centre),
            np.interp(distances, self.distance, self.yaw),
        )

    def speeds(self, distances: Any) -> np.ndarray:
        return np.interp(distances, self.distance, self.speed)

    def after(self, metres: float) -> "Route":
        """Return it with its distances counted from further on."""
        return self._replace(distance=self.distance - metres)

    def curve_speeds(self, lateral_acceleration: float) -> np.ndarray:
        before, after = (self.poses(self.distance + side * CURVE_METRES / 2)[1] for side in (-1, 1))
        curvature = np.maximum(np.abs(after - before) / CURVE_METRES, 1e-6)
        return np.sqrt(lateral_acceleration / curvature)

    def limited(self, speeds: np.ndarray, deceleration: float) -> "Route":
        """Return it with further limits, for which the vehicle brakes in time."""
        energy = np.minimum(self.speed, speeds) ** 2 + 2 * deceleration * self.distance
        least = np.minimum.accumulate(energy[::-1])[::-1]
        return self._replace(speed=np.sqrt(least - 2 * deceleration * self.distance))


def even_steps(first: float, last: float) -> np.ndarray:
    """Return distances for a route, of which 0 is one."""
    return SPACING * np.arange(np.floor(first / SPACING), np.ceil(last / SPACING) + 1)


def lengths_along(line: np.ndarray) -> np.ndarray:
    """Return how far each point is from the line's start."""
    travelled = np.zeros(len(line))
    np.abs(line[1:] - line[:-1]).cumsum(out=travelled[1:])
    return travelled
