"""The shield: which action is safest if everyone carries on? It is geometry, and learns nothing.

It lets the driver's action pass if that keeps its room from every object. Otherwise it weighs
going on, creeping and braking alike, and braking includes the time for which the ego then stands.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from selective_replay.crossing.actions import BRAKE, CREEP, GO, STEP_SECONDS, Decision
from selective_replay.crossing.collision import (
    LOOK_AHEAD,
    could_have_braked,
    is_from_behind,
    is_in_lane,
)
from selective_replay.crossing.machine import STANDING_SPEED
from selective_replay.crossing.manoeuvres import STAND_SECONDS, Egos, Manoeuvre, planned
from selective_replay.crossing.motion import with_vehicle
from selective_replay.safety.conflicts import (
    CELL_METRES,
    NO_ROOM,
    Cells,
    Conflict,
    Room,
    cut,
    first_conflict,
    swept,
)
from selective_replay.scene.footprints import ego_box, penetration
from selective_replay.scene.hidden import metres_to_lanes
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.prediction import (
    Predictor,
    Slices,
    along_lanes,
    constant_rates,
    constant_velocity,
    given_paths,
    lane_keepers,
    on_other_bends,
    with_waiting_ones_set_off,
)
from selective_replay.scene.scene import BEYOND_THE_EXIT, Scene
from selective_replay.settings.sections import DriverSettings, VehicleSettings

OBSTACLE_SPEED = 3.0
"""What is slower than this is an obstacle, and not cross traffic."""
UNDER_WAY = 0.4
"""The share of its room that a crossing must keep. With all of it, noise would end many."""
OVER_THE_LINE = 0.3
"""Metres beyond the stop line up to which a stand is out of everyone's way."""
FOLLOWING_DISTANCE = 2.0
LONGEST_STAND = 8.0
URGENT_SECONDS = 5.0
"""A driver that wants to stand is overruled only if it would be hit this soon."""
AS_SOON = 0.2
"""Seconds by which another action must put a hit off, to be any better."""
MANOEUVRES = {GO: Manoeuvre.GO, CREEP: Manoeuvre.CREEP, BRAKE: Manoeuvre.BRAKE}
REASONS = {
    GO: "the shield saw that going on is safer",
    CREEP: "the shield saw that creeping is safer",
    BRAKE: "the shield saw a conflict",
}
UNSEEN = "the shield cannot see far enough"


class Shield:
    def __init__(self, vehicle: VehicleSettings, gap: float) -> None:
        self._vehicle, self._gap = vehicle, gap

    def safest(self, scene: Scene, decision: Decision) -> Decision:
        """Return the decision to carry out. The objects must have the rates of their tracks."""
        checked = self._among_objects(scene, decision)
        if checked.action != GO or decision.action != GO or not scene.hidden.size:
            return checked
        scene = with_vehicle(scene, self._vehicle)
        if (cause := self._hidden_danger(scene)) is None:
            return checked
        brake = decision._replace(action=BRAKE, reason=UNSEEN, shielded=True, cause=cause)
        # Whoever is seen counts for more than whoever may be hidden.
        return self._among_objects(scene, brake)

    def _hidden_danger(self, scene: Scene) -> int | None:
        """Return the id of a phantom that going would meet, if the ego can still stop for it."""
        assert scene.braking
        speed, on_foot = max(0.0, scene.ego.speed), scene.hidden.label == Label.PEDESTRIAN
        stop = scene.braking.distance(speed)
        for people in (False, True):
            if not (phantoms := scene.hidden.only(on_foot == people)).size:
                continue
            outlook = _Outlook(replace(scene, objects=phantoms), self._gap, streams=True)
            if not (danger := outlook.hit() if people else outlook.danger(GO)):
                continue
            if people:  # The view of a crosswalk opens on the way, so the ego brakes for it late.
                later = speed + max(each.acceleration for each in scene.launches) * STEP_SECONDS
                needed = scene.braking.distance(later) + later * STEP_SECONDS
                counts = stop - 1 < danger.distance + scene.stop_line < needed + CELL_METRES
                counts |= not scene.closed_loop
            else:  # To stand in a lane is no safer than to drive on.
                to_lane = metres_to_lanes(scene, crosswalks=False).min()
                counts = not scene.going or stop < to_lane + OVER_THE_LINE
            if counts:
                return int(outlook.objects.id[danger.owner])
        return None

    def _among_objects(self, scene: Scene, decision: Decision) -> Decision:
        wanted = decision.action if decision.action in (GO, CREEP) else BRAKE
        waits = scene.ego.speed < STANDING_SPEED and -OVER_THE_LINE < scene.stop_line < 1
        if not scene.objects.size or (wanted == BRAKE and (waits or not scene.closed_loop)):
            return decision
        reach = decision.stop_within if wanted == CREEP else np.inf
        outlook = _Outlook(with_vehicle(scene, self._vehicle), self._gap, reach)
        if wanted == BRAKE and outlook.can_wait:
            return outlook.short_of_obstacles(decision)
        if not (danger := outlook.danger(wanted)):
            return decision
        action = BRAKE if outlook.can_wait else outlook.least_dangerous(wanted)
        if action == wanted:
            return decision
        cause = int(outlook.objects.id[danger.owner])
        decision = decision._replace(
            action=action, reason=REASONS[action], shielded=True, cause=cause
        )
        return outlook.short_of_obstacles(decision) if outlook.can_wait else decision


def shield_for(driver: DriverSettings, vehicle: VehicleSettings) -> Shield | None:
    return Shield(vehicle, driver.shield_gap) if driver.shield else None


class _Outlook:
    """What each action would meet in one scene. Nothing is worked out before it is needed."""

    def __init__(
        self, scene: Scene, gap: float, creep_within: float = np.inf, streams: bool = False
    ) -> None:
        """With `streams`, others may follow each object, so the ego cannot pass behind one."""
        self._creep_within, self._streams = creep_within, streams
        assert scene.route
        assert scene.braking
        ego, objects, self._scene = scene.ego, scene.objects, scene
        self._speed, self._size = max(0.0, ego.speed), complex(ego.length, ego.width)
        spare = scene.stop_line - scene.braking.distance(self._speed)
        self.can_wait = spare > -OVER_THE_LINE or not scene.closed_loop
        """Whether the ego can still stop at the line."""
        self._room = Room(1.0, gap)
        if scene.going and spare < 1:
            self._room = Room(UNDER_WAY, UNDER_WAY * gap)
            # Braking comes too late for what already overlaps, which is seldom real. And a
            # crossing cannot be given up for each new object whose velocity is a message away.
            objects = objects.only(penetration(ego_box(ego), objects) <= 0)
            objects = objects._replace(velocity_known=np.ones(objects.size, bool))
        self.objects, self._route = objects, scene.route.after(scene.stop_line)
        self._start, self._length = -scene.stop_line, scene.crossing_length - scene.stop_line
        starts = np.full(len(scene.launches), self._start)
        self._egos = Egos.of(starts, self._speed, np.transpose(scene.launches), scene.braking)
        self._paths = planned(self._route, self._length, self._egos)
        self._horizon = float(self._paths.ends[:, Manoeuvre.GO].max())
        self._predictions: dict[Predictor, Slices] = {}
        self._conflicts: dict[tuple[int, Room], Conflict | None] = {}

    def danger(self, action: int) -> Conflict | None:
        """Return why the driver's action cannot pass as it is."""
        if action != BRAKE:
            return self._conflict(action, self._room)
        hit = self._conflict(BRAKE, NO_ROOM)
        return hit if hit and hit.seconds < URGENT_SECONDS else None

    def hit(self) -> Conflict | None:
        """Return whom going would touch."""
        return self._conflict(GO, NO_ROOM)

    def least_dangerous(self, wanted: int) -> int:
        """Prefer an action that keeps its room, then one that misses, and then the latest hit."""
        for action in (BRAKE, GO, CREEP):
            if not self._conflict(action, self._room):
                return action
        hits = {action: self._conflict(action, NO_ROOM) for action in (wanted, BRAKE, GO, CREEP)}
        if (near := self._conflict(GO, self._room)) and self._is_obstacle(near.owner):
            hits = {BRAKE: hits[BRAKE]} | hits  # Braking at least makes for a slower hit.
        elif all(hits.values()) and self._with_quickest_launch().going_misses:
            return GO  # A chance to get away beats a certain hit.
        seconds = {action: hit.seconds if hit else np.inf for action, hit in hits.items()}
        return next(each for each in hits if seconds[each] >= max(seconds.values()) - AS_SOON)

    @property
    def going_misses(self) -> bool:
        return not self._conflict(GO, NO_ROOM)

    def short_of_obstacles(self, decision: Decision) -> Decision:
        """Keep a brake from rolling up to the line through whoever is before it, as in a queue."""
        if self._scene.stop_line < 1 or not self._scene.closed_loop:
            return decision
        cells = self._cells(Manoeuvre.BRAKE, 0.0)
        if not (conflict := first_conflict(cells, self.objects, self._futures(GO), self._room)):
            return decision
        metres = max(0.01, conflict.distance - self._start - FOLLOWING_DISTANCE)
        cause = int(self.objects.id[conflict.owner])
        return decision._replace(stop_within=metres, reason=REASONS[BRAKE], cause=cause)

    def _with_quickest_launch(self) -> "_Outlook":
        scene = self._scene
        quickest = scene.launches[self._paths.ends[:, Manoeuvre.GO].argmin()]
        return _Outlook(replace(scene, launches=(quickest,)), 0.0)

    def _conflict(self, action: int, room: Room) -> Conflict | None:
        if (action, room) not in self._conflicts:
            cells = self._cells(MANOEUVRES[action], 0.0 if action == GO else self._stand)
            found = first_conflict(cells, self.objects, self._futures(action), room)
            self._conflicts[action, room] = found or (self._at_exit(room) if action == GO else None)
        return self._conflicts[action, room]

    @cached_property
    def _stand(self) -> float:
        """A stand must be safe until the ego could have left again."""
        left = np.array(self._length - self._paths.distances[0, Manoeuvre.BRAKE, -1]).clip(min=0)
        restart = max(float(launch.times(left)) for launch in self._scene.launches)
        return min(max(restart, STAND_SECONDS), LONGEST_STAND)

    def _cells(self, manoeuvre: Manoeuvre, stand: float) -> Cells:
        paths = self._paths
        reach = self._start + (self._creep_within if manoeuvre == Manoeuvre.CREEP else np.inf)
        distances = cut(self._start, min(reach, paths.distances[:, manoeuvre, -1].max()))
        rows = len(Manoeuvre) * np.arange(len(paths.ends))[:, None] + manoeuvre
        times = paths.times_at(rows, np.broadcast_to(distances, (len(rows), len(distances))))
        enters, leaves = times.min(axis=0)[:-1], times.max(axis=0)[1:]
        enters[: None if self._streams else 1] = 0
        leaves[-2:] += stand  # Brakes that bite sooner leave it standing a little further back.
        return Cells(swept(self._route, self._size, distances), distances[:-1], enters, leaves)

    def _at_exit(self, room: Room) -> Conflict | None:
        """The crossing ends at speed, so whoever takes over needs the room to stop."""
        slow = np.abs(self.objects.velocity) < OBSTACLE_SPEED
        if not slow.any():
            return None
        going = self._paths.only(np.s_[:, Manoeuvre.GO])
        metres, seconds = (each[:, -1] - each[:, -2] for each in going[:2])
        speeds = np.maximum(metres / np.maximum(seconds, 1e-9), 0.1)
        braking = min(BEYOND_THE_EXIT, speeds.max() ** 2 / (2 * self._egos.deceleration[0]))
        distances = cut(self._length, self._length + braking)
        times = going.ends[:, None] + (distances - self._length) / speeds[:, None]
        boxes = swept(self._route, self._size, distances)
        cells = Cells(boxes, distances[:-1], times.min(axis=0)[:-1], times.max(axis=0)[1:])
        future = constant_velocity(self.objects, cells.leaves[-1] + room.longest_gap)
        return first_conflict(cells, self.objects, [future.only(slow & ~self._followers)], room)

    def _futures(self, action: int) -> Iterator[Slices]:
        """Yield the cheapest prediction first, since it settles most conflicts."""
        under_way = action == GO and self._scene.going
        ignored = self._followers if under_way else self._braking_followers
        for predict in (constant_velocity, self._on_lanes, constant_rates, given_paths):
            future, left_out = self._predicted(predict), ignored
            if predict in (constant_velocity, constant_rates) and not self.can_wait:
                # On a curve these models stray from the lane. At the line that costs only time,
                # but beyond it, it would drive the ego from a safe place into real traffic.
                left_out = ignored | self._lane_keepers
                if predict is constant_velocity and self._scene.lanes:
                    left_out |= on_other_bends(self.objects, self._predicted(self._on_lanes))
            yield future.only(~left_out[future.owner]) if left_out.any() else future

    def _predicted(self, predict: Predictor) -> Slices:
        if predict not in self._predictions:
            # Beyond the crossing's own time, an acceleration or a turn rate says little.
            stand = self._paths.ends.max() + LONGEST_STAND
            horizon = self._horizon if predict is constant_rates else stand
            self._predictions[predict] = predict(self.objects, horizon + self._room.longest_gap)
        return self._predictions[predict]

    @cached_property
    def _lane_keepers(self) -> np.ndarray:
        return lane_keepers(self.objects, self._predicted(self._on_lanes))

    def _on_lanes(self, objects: Objects, horizon: float) -> Slices:
        # Under way, to stop for what may not happen is the greater danger.
        if self.can_wait and self._scene.lanes:
            objects = with_waiting_ones_set_off(objects)
        return along_lanes(objects, horizon, self._scene.lanes)

    @cached_property
    def _followers(self) -> np.ndarray:
        """Those behind the ego in its lane. To keep their distance is up to them."""
        ego = ego_box(self._scene.ego)
        return is_from_behind(ego, self.objects) & is_in_lane(ego, self.objects)

    @cached_property
    def _braking_followers(self) -> np.ndarray:
        """Those of them who could stop behind the ego if it stood."""
        objects, ego = self.objects, self._scene.ego
        speed = np.maximum(np.abs(objects.velocity), 0.1)
        gap = np.abs(objects.position - ego.position) - (objects.length + ego.length) / 2
        warning = (gap + self._egos.stopping_distance[0]) / speed
        standing = np.zeros((objects.size, len(LOOK_AHEAD)))
        return self._followers & could_have_braked(speed, warning, standing)

    def _is_obstacle(self, owner: int) -> bool:
        ego, objects = self._scene.ego, self.objects
        ahead = self._scene.in_ego_frame(objects.position[owner]).real > ego.length / 2
        return bool(ahead and abs((objects.velocity[owner] / ego.heading).imag) < OBSTACLE_SPEED)
