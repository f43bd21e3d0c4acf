"""Checking a live crossing's `go` again in each cycle, and noticing a collision."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np

from selective_replay.errors import InputError
from selective_replay.perception.odometry import Odometry
from selective_replay.perception.tracking import TrackedObjects
from selective_replay.safety.shield import Shield
from selective_replay.scene.footprints import ego_box
from selective_replay.scene.scene import Scene
from selective_replay.scene.tracks import Tracks
from selective_replay.settings.sections import DriverSettings, VehicleSettings
from selective_replay.vehicle.contact import Contact
from selective_replay.vehicle.crossing import CrossingMachine, Phase
from selective_replay.vehicle.passage import MeasuredLaunches
from selective_replay.vehicle.surroundings import Surroundings

CYCLE_SECONDS = 0.1
BLIND_SECONDS = 0.6


class Monitor:
    def __init__(
        self,
        vehicle: VehicleSettings,
        driver: DriverSettings,
        machine: CrossingMachine,
        surroundings: Surroundings,
        counts: Counter[str],
    ) -> None:
        self._machine, self._surroundings, self._counts = machine, surroundings, counts
        self._shield = driver.shield and Shield(vehicle, driver.shield_gap)
        self.launches = MeasuredLaunches(vehicle)
        self._contact = Contact()
        self._line: np.ndarray | None = None
        self._checked_at = self._seen_at = 0.0
        self.withdrew = False
        """Whether it was this check that ended the latest `go`."""

    def begin(self, scene: Scene) -> None:
        """Take the scene from which the vehicle has set off."""
        self._line, self.withdrew = scene.line, False
        self._check()

    def on_odometry(self, now: Odometry, was_crossing: bool) -> None:
        if not now.follows:
            self._contact = Contact()
        stopped = was_crossing and self._machine.phase not in (Phase.CROSSING, Phase.LEAVING)
        if self._contact.feels_collision(now, stopped):
            self._collide()
        if abs(now.time - self._checked_at) >= CYCLE_SECONDS:
            self._check()

    def on_view(self, view: TrackedObjects) -> None:
        assert self._machine.now
        self._seen_at = self._machine.now.time
        if self._contact.sees_collision(view, ego_box(self._surroundings.ego(view.time))):
            self._collide()
        self._check()

    def on_silence(self, seconds: float) -> None:
        """An input has paused. The vehicle does not drive into a junction blind."""
        machine = self._machine
        if machine.is_commanded_crossing and machine.can_stop_short(seconds):
            self._withdraw()

    def scene(self) -> Scene:
        """Return the scene of what is left of the crossing."""
        machine = self._machine
        left = max(0.0, machine.length - machine.travelled)
        scene = self._surroundings.scene(left, self._line)
        seconds = scene.time - machine.left_at if machine.phase is Phase.CROSSING else 0.0
        return replace(scene, launches=tuple(e.after(seconds) for e in self.launches.expected))

    def _collide(self) -> None:
        if self._machine.is_at_junction:
            self._counts["collisions"] += 1
            self._machine.collide()

    def _check(self) -> None:
        machine, shield = self._machine, self._shield
        resumable = self.withdrew and machine.is_braking_in_junction
        if not (machine.now and (machine.is_commanded_crossing or resumable)):
            return
        self._checked_at = machine.now.time
        scene = None
        with suppress(InputError):
            scene = self.scene() if self._checked_at - self._seen_at <= BLIND_SECONDS else None
        if scene is None:
            self.on_silence(0.0)
        elif not resumable:
            if shield and shield.should_stop(scene):
                self._withdraw()
        elif shield and not shield.vetoes(scene, Tracks()):
            # A false alarm must not leave the vehicle standing in the junction.
            machine.resume()
            self.withdrew = False

    def _withdraw(self) -> None:
        self._machine.withdraw()
        self.withdrew = True
        self._counts["withdrawals"] += 1
