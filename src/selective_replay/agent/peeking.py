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
from selective_replay.crossing.manoeuvres import STAND_SECONDS
from selective_replay.crossing.motion import CREEP_SPEED, PULLING_UP_SPEED
from selective_replay.scene.footprints import ego_box, penetration
from selective_replay.scene.hidden import metres_to_lanes
from selective_replay.scene.objects import NO_OBJECTS, Label
from selective_replay.scene.route import SPACING
from selective_replay.scene.scene import Scene

SHORT_OF_THE_LANE = 0.1
FREE_METRES, FREE_MARGIN = 2.0, 0.3
AT_REST, PATIENCE = 0.5, 0.9
"""Seconds for which a shadow must end at one place before the vehicle creeps, and edges on."""
FADING = 0.15
"""How quickly that time is lost while the shadow ends elsewhere, as behind a passing truck."""
REACTION_SECONDS = 1.5
"""Of a driver who does not expect anyone."""
IN_ITS_WAY = 1.2
"""Metres from a phantom's line within which the ego's nose is in its way."""
CREEPING = "it creeps forward to see"
LOOKING = "the view is too short"
EDGING = "the view is too short, so it edges on slowly"

Choose = Callable[[Scene], Decision]
Safest = Callable[[Scene, Decision], Decision]


class Peeking:
    """One approach to a junction."""

    def __init__(self, safest: Safest | None) -> None:
        self._safest = safest
        self._time = np.inf
        self._shadow_ends: dict[complex, float] = {}
        """For each place, the seconds for which a phantom has lately been there."""
        self._peeks = self._has_crept = self._edging = self._creeping = False

    def decide(self, scene: Scene, choose: Choose) -> Decision:
        was_creeping, self._creeping = self._creeping, False
        elapsed, self._time = max(0.0, scene.time - self._time), scene.time
        if not (scene.hidden.size or self._has_crept):
            return self._shielded(scene, choose(scene), -np.inf)
        to_lane = metres_to_lanes(scene).min()
        scene = replace(scene, hidden=scene.hidden.only(self._counts(scene)))
        decision, hidden = self._shielded(scene, choose(scene), to_lane), scene.hidden
        rolls_up = scene.stop_line > AT_THE_LINE or scene.ego.speed > PULLING_UP_SPEED + 0.3
        if rolls_up or not hidden.size or decision.faulty or decision.exploratory:
            return decision
        self._note_shadows(hidden.position.round(), elapsed)
        if decision.action == GO:
            return decision

        # A policy with the paper's actions answers only for a vehicle that stands.
        ego = scene.ego._replace(speed=0.0) if was_creeping else scene.ego
        clear = replace(scene, ego=ego, hidden=NO_OBJECTS)
        would_go = self._shielded(clear, choose(clear), to_lane).action == GO
        self._peeks = would_go or (self._peeks and bool(_cannot_stop(scene).any()))
        row = _most_urgent(scene, decision)
        lasted = self._shadow_ends.get(hidden.position[row].round(), 0.0)
        if not self._peeks:
            return decision
        if not self._has_crept and lasted < AT_REST:  # To creep does not help against traffic.
            return decision._replace(cause=int(hidden.id[row])) if would_go else decision
        creep = decision._replace(action=CREEP, cause=int(hidden.id[row]), stop_within=np.inf)
        if to_lane >= _room(scene) and (would_go or _is_free(scene, min(to_lane, FREE_METRES))):
            creep = creep._replace(reason=CREEPING, stop_within=to_lane - FREE_MARGIN)
        elif not would_go:
            return decision
        elif self._edging or lasted >= PATIENCE:
            self._edging, creep = True, creep._replace(reason=EDGING)
        else:
            return decision._replace(reason=LOOKING, cause=creep.cause)
        decision = self._shielded(replace(scene, hidden=NO_OBJECTS), creep, to_lane)
        self._creeping, self._has_crept = decision.action == CREEP, True
        return decision

    def _note_shadows(self, places: np.ndarray, elapsed: float) -> None:
        ends = {place: seconds - FADING * elapsed for place, seconds in self._shadow_ends.items()}
        ends |= {place: self._shadow_ends.get(place, 0.0) + elapsed for place in places}
        self._shadow_ends = {place: seconds for place, seconds in ends.items() if seconds > 0}

    def _shielded(self, scene: Scene, decision: Decision, to_lane: float) -> Decision:
        """At the edge of the first lane, the vehicle is as safe as at the stop line."""
        if self._safest is None:
            return decision
        if self._has_crept and scene.stop_line < 0 and to_lane > -FREE_MARGIN:
            scene = replace(scene, stop_line=min(to_lane, SPACING))
        return self._safest(scene, decision)

    def _counts(self, scene: Scene) -> np.ndarray:
        """Return which phantoms the driver is shown."""
        assert scene.braking
        hidden, speed = scene.hidden, max(0.0, scene.ego.speed)
        # The view of a crosswalk opens on the way there.
        ahead = scene.in_ego_frame(hidden.position).real - scene.ego.length / 2
        near = ahead < scene.braking.distance(speed + CREEP_SPEED) + speed + FREE_METRES
        counts = near | (hidden.label != Label.PEDESTRIAN)
        if self._edging and metres_to_lanes(scene, crosswalks=False).min() < 2 * _room(scene):
            counts &= _cannot_stop(scene)
        return counts


def _room(scene: Scene) -> float:
    """Return the metres that it takes to creep for another step, and then to stop."""
    assert scene.braking
    return scene.braking.distance(CREEP_SPEED) + CREEP_SPEED * STEP_SECONDS + SHORT_OF_THE_LANE


def _most_urgent(scene: Scene, decision: Decision) -> int:
    hidden = scene.hidden
    if decision.cause in (ids := hidden.id.tolist()):
        return ids.index(decision.cause)
    seconds = np.abs(hidden.position - scene.ego.position) / (np.abs(hidden.velocity) + 1e-3)
    return int(seconds.argmin())


def _is_free(scene: Scene, metres: float) -> bool:
    """Whether nobody is on the next metres of the route, or about to be."""
    assert scene.route
    centre, yaw = scene.route.poses(metres)
    there = ego_box(scene.ego)._replace(centre=centre, heading=np.exp(1j * yaw))
    way = scene.objects.velocity * STAND_SECONDS
    swept = scene.objects.with_position(scene.objects.position + way / 2)
    return not (penetration(there, swept, FREE_MARGIN, way) > 0).any()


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
