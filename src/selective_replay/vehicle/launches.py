"""What the vehicle's latest crossings say about how it sets off."""

from collections import deque

from selective_replay.scene.launch import Launch
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.passage import Passage

KNOWN_AFTER = 3
REMEMBERED = 10
SPREAD = 0.05
"""By what share the next launch may lie outside those that were measured."""


class MeasuredLaunches:
    def __init__(self, vehicle: VehicleSettings) -> None:
        self._vehicle = vehicle
        self._bounds: deque[tuple[Launch, Launch]] = deque(maxlen=REMEMBERED)

    def add(self, passage: Passage) -> None:
        """How a person sets off says nothing about how the controller does."""
        if passage.commanded == (self._vehicle.mode == "active"):
            self._bounds.append(passage.launch_bounds())

    @property
    def known(self) -> bool:
        return len(self._bounds) >= KNOWN_AFTER

    @property
    def expected(self) -> tuple[Launch, ...]:
        """The launches between which the next one should lie."""
        measured = tuple(
            Launch(launch.acceleration * factor, launch.speed * factor, launch.delay)
            for bounds in self._bounds
            for factor, launch in zip((1 + SPREAD, 1 - SPREAD), bounds, strict=True)
        )
        return measured if self.known else (*self._vehicle.launches, *measured)

    def __str__(self) -> str:
        accelerations, speeds, _ = zip(*self.expected, strict=True)
        return (
            f"{'measured' if self.known else 'assumed'}: {min(accelerations):.1f} to "
            f"{max(accelerations):.1f} m/s2, up to {min(speeds):.1f} to {max(speeds):.1f} m/s"
        )
