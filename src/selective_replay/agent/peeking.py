"""Creeping forward to see, where only hidden traffic keeps a driver from going.

The vehicle creeps to the edge of the first lane. If the view is still too short there, it waits a
moment and then edges on, until whoever is hidden would have the room to stop for it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from selective_replay.crossing.actions import CREEP, GO, STEP_SECONDS, Decision
from selective_replay.crossing.collision import ORDINARY_BRAKING
from selective_replay.crossing.machine import AT_THE_LINE
from selective_replay.crossing.motion import CREEP_SPEED
from selective_replay.scene.hidden import is_phantom, metres_to_lanes
from selective_replay.scene.objects import NO_OBJECTS, Label
from selective_replay.scene.route import SPACING
from selective_replay.scene.scene import Scene

SHORT_OF_THE_LANE = 0.1
PATIENCE = 2.5
"""Seconds for which the view must stay too short at the edge. A passing truck is gone sooner."""
REACTION_SECONDS = 1.5
"""Of a driver who does not expect anyone."""
IN_ITS_WAY = 1.2
"""Metres from a phantom's line within which the ego's nose is in its way."""
CREEPING = "it creeps forward to see"
LOOKING = "the view is too short"
EDGING = "the view is too short, so it edges on slowly"

Judge = Callable[[Scene, Decision | None], Decision]
"""Returns the driver's decision, or what the shield makes of the one that it is given."""


class Peeking:
    """One approach to a junction."""

    def __init__(self) -> None:
        self._blind_since = np.inf
        self._edging = self._creeping = False

    def decide(self, scene: Scene, judge: Judge) -> Decision:
        if self._edging and metres_to_lanes(scene, crosswalks=False).min() < 2 * _room(scene):
            scene = replace(scene, hidden=scene.hidden.only(_cannot_stop(scene)))
        decision = judge(scene, None)
        was_creeping, self._creeping = self._creeping, False
        blind_since, self._blind_since = self._blind_since, np.inf
        rolls_up = scene.stop_line > AT_THE_LINE or scene.ego.speed > 1.5 * CREEP_SPEED
        settled = decision.action == GO or decision.faulty or decision.exploratory
        if settled or rolls_up or not scene.hidden.size:
            return decision
        # A policy with the paper's actions answers only for a vehicle that stands.
        ego = scene.ego._replace(speed=0.0) if was_creeping else scene.ego
        if judge(replace(scene, ego=ego, hidden=NO_OBJECTS), None).action != GO:
            return decision

        decision = decision._replace(cause=_cause(scene, decision))
        reason = CREEPING
        if self._edging or metres_to_lanes(scene, crosswalks=False).max() < -scene.ego.length:
            reason = EDGING
        elif metres_to_lanes(scene).min() < _room(scene):
            self._blind_since = min(blind_since, scene.time)
            if scene.time - self._blind_since < PATIENCE:
                return decision._replace(reason=LOOKING)
            self._edging, reason = True, EDGING
        creep = decision._replace(action=CREEP, reason=reason, stop_within=np.inf)
        decision = judge(replace(scene, hidden=NO_OBJECTS), creep)
        self._creeping = decision.action == CREEP
        return decision


def _room(scene: Scene) -> float:
    """Return the metres that it takes to creep for another step, and then to stop."""
    assert scene.braking
    return scene.braking.distance(CREEP_SPEED) + CREEP_SPEED * STEP_SECONDS + SHORT_OF_THE_LANE


def _cause(scene: Scene, decision: Decision) -> int:
    if decision.cause is not None and is_phantom(decision.cause):
        return decision.cause
    hidden = scene.hidden
    seconds = np.abs(hidden.position - scene.ego.position) / (np.abs(hidden.velocity) + 1e-3)
    return int(hidden.id[seconds.argmin()])


def _cannot_stop(scene: Scene) -> np.ndarray:
    """Return which phantoms would be too near to stop, once a `go` had put the ego in their way."""
    assert scene.route
    hidden, ego = scene.hidden, scene.ego
    distances = np.arange(0, scene.crossing_length + SPACING, SPACING)
    centre, yaw = scene.route.poses(distances)
    noses = centre + np.exp(1j * yaw) * ego.length / 2
    places = (noses - hidden.position[:, None]) * np.exp(-1j * hidden.yaw)[:, None]
    aside = np.abs(places.imag)
    first = (aside <= np.maximum(aside.min(axis=1), IN_ITS_WAY)[:, None]).argmax(axis=1)
    seconds = np.max([each.times(distances[first], ego.speed) for each in scene.launches], axis=0)
    speed = np.abs(hidden.velocity)
    needed = speed * (seconds + REACTION_SECONDS) + speed**2 / (2 * ORDINARY_BRAKING)
    gap = np.abs(places[np.arange(hidden.size), first]) - (hidden.length + ego.width) / 2
    # Once the ego is in someone's way, creeping only keeps it there for longer.
    return (first > 0) & ((gap < needed) | (hidden.label == Label.PEDESTRIAN))
