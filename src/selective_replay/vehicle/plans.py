"""The line that a planner means to follow, and how fast the vehicle will drive along it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.maps.give_way import ON_THE_WAY
from selective_replay.maps.road_map import YieldLine
from selective_replay.scene.route import SPACING, UNLIMITED, even_steps, lengths_along
from selective_replay.scene.scene import nearest_on
from selective_replay.settings.sections import VehicleSettings

BEHIND, AHEAD = 20.0, 130.0
"""Metres of a plan that count. Further on, it may come through the same junction again."""
MAX_OFF_PATH = 3.0
STOPPED = 0.1
LEAST_CURVE_SPEED, BEFORE_A_CURVE, AFTER_A_CURVE = 2.0, 3.5, 2.0
"""How Autoware's velocity smoother slows down for a curve, in m/s and metres."""
CURVE_CHORD, STRAIGHT, STEERING_RATE = 2.0, 0.02, np.radians(11.5)


class Plan(NamedTuple):
    line: np.ndarray
    speeds: np.ndarray | None = None
    """At each point, where the path is a trajectory. NaN where it does not tell."""

    def place_of(self, position: complex, heading: complex) -> float:
        """Return how far along it a vehicle is. Where it crosses itself, the heading decides."""
        legs = np.diff(self.line) + 1e-9
        share = ((position - self.line[:-1]) / legs).real.clip(0, 1)
        apart = np.abs(self.line[:-1] + share * legs - position)
        fits = (apart < MAX_OFF_PATH) & ((legs / heading).real > np.abs(legs) / 2)
        leg = np.where(fits | ~fits.any(), apart, np.inf).argmin()
        return float(np.abs(legs[:leg]).sum() + share[leg] * abs(legs[leg]))

    def around(self, position: complex, heading: complex, ahead: float = AHEAD) -> "Plan":
        along, here = lengths_along(self.line), self.place_of(position, heading)
        first, last = max(0.0, here - BEHIND), min(along[-1], here + max(ahead, AHEAD))
        kept = np.concatenate(([first], along[(along > first) & (along < last)], [last]))
        before = np.searchsorted(along, kept, "right") - 1
        speeds = None if self.speeds is None else self.speeds[before]
        return Plan(np.interp(kept, along, self.line), speeds)

    def completed(self, lines: Sequence[YieldLine]) -> "Plan":
        """Go on along the map where it ends early. Autoware cuts a standing car's to 30 m."""
        ends = [(*nearest_on(line.way, self.line[-1])[:2], line) for line in lines]
        along, apart, line = min(ends, key=lambda end: end[1], default=(0.0, np.inf, None))
        if line is None or apart > ON_THE_WAY:
            return self
        rest = line.way[lengths_along(line.way) > along + max(SPACING, 4 * apart)]
        unknown = np.full(len(rest), np.nan)
        speeds = None if self.speeds is None else np.append(self.speeds, unknown)
        return Plan(np.append(self.line, rest), speeds)

    def speeds_at(
        self, metres: np.ndarray, otherwise: float, vehicle: VehicleSettings
    ) -> np.ndarray:
        """Return the most that Autoware will drive at even steps along a trajectory."""
        assert self.speeds is not None
        points = (np.searchsorted(lengths_along(self.line), metres, "right") - 1).clip(min=0)
        known = self.speeds > STOPPED
        # Beyond a stop, it will go on as fast as it came.
        last = np.maximum.accumulate(np.where(known, np.arange(len(known)), -1))[points]
        speeds = np.where(last < 0, otherwise, self.speeds[last]).clip(max=UNLIMITED)
        if not (lateral := vehicle.lateral_acceleration):
            return speeds
        steps = even_steps(-AFTER_A_CURVE, metres[-1] - metres[0] + BEFORE_A_CURVE)
        curvature = self._curvature(metres[0] + steps)
        window = len(steps) - len(metres) + 1
        sharpest = np.lib.stride_tricks.sliding_window_view(np.abs(curvature), window).max(axis=1)
        # With like overhangs, the wheel base is twice the way from the rear axle to the centre.
        steering = np.abs(np.gradient(np.arctan(2 * vehicle.centre_ahead * curvature), SPACING))
        steering = np.interp(metres, metres[0] + steps, steering * (np.abs(curvature) > STRAIGHT))
        curves = np.minimum(np.sqrt(lateral / (sharpest + 1e-6)), STEERING_RATE / (steering + 1e-6))
        return np.minimum(speeds, curves.clip(min=LEAST_CURVE_SPEED))

    def _curvature(self, metres: np.ndarray) -> np.ndarray:
        along = lengths_along(self.line)
        places = metres + CURVE_CHORD * np.array([[-1], [0], [1]])
        before, at, after = np.interp(places, along, self.line)
        inside = (places[0] >= 0) & (places[2] <= along[-1])
        return np.angle((after - at) * (at - before).conj()) / CURVE_CHORD * inside
