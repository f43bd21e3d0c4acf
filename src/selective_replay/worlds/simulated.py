"""What all driving worlds share: the crossing loop, the time-out, and the episode's clip.

A simulator only moves the ego at the speed that it is given, and reports the truth.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import (
    GO,
    STEP_SECONDS,
    Decision,
    Outcome,
    Result,
    Verdict,
    check_action,
)
from selective_replay.crossing.clip import Clip, Step, Trace
from selective_replay.crossing.collision import ON_THE_LINE
from selective_replay.crossing.machine import (
    COMFORTABLE,
    STANDING_SPEED,
    Command,
    Crossing,
    Phase,
    Place,
)
from selective_replay.crossing.motion import (
    APPROACH_SPEED,
    USUAL_LATERAL_ACCELERATION,
    Drivetrain,
    Limits,
)
from selective_replay.errors import InputError
from selective_replay.scene.footprints import Boxes, ego_box
from selective_replay.scene.hidden import WatchedLanes, assumed_lanes, is_phantom
from selective_replay.scene.lanes import Lane
from selective_replay.scene.launch import Braking, Launch
from selective_replay.scene.objects import Objects
from selective_replay.scene.route import UNLIMITED, Route
from selective_replay.scene.scene import Ego, Scene
from selective_replay.scene.visibility import NO_WALLS
from selective_replay.settings.sections import LONGEST_TIMEOUT, SimSettings, VehicleSettings
from selective_replay.worlds.sight import Sight, occlusion_of
from selective_replay.worlds.task_files import Perception

MAX_CROSSING_STEPS = 150
"""A crossing that is late still runs on for so long, since it may yet collide."""
BEFORE_THE_LINE = 50.0
"""Where a world's route begins."""


class Site(NamedTuple):
    """The junction of one episode. Distances count from where the nose is at the stop line."""

    route: Route
    through: float
    launch: Launch
    perception: Perception
    approach: float
    """Metres before the line at which the ego starts."""
    lanes: tuple[Lane, ...] = ()
    stop_sign: bool = False
    start: float = 0.0
    """The time of the first scene."""
    lead: float = 0.0
    """Seconds by which the simulator's integration puts the ego ahead of the exact motion."""
    walls: np.ndarray = NO_WALLS
    """The sides of whatever blocks the view."""
    slowness: float = 1.0
    """A factor on the automatic time limit, for a junction that must be crept into."""
    approach_speed: float = APPROACH_SPEED
    speed_limit: float = math.inf
    """Where it makes the crossing slow, the automatic time limit grows."""


class SimulatedWorld(ABC):
    """Episodes that depend only on their task, their seed and the decisions taken."""

    def __init__(self, sim: SimSettings, vehicle: VehicleSettings, speed: float = 0) -> None:
        """`speed` slows it down to so many times real time. 0 does not."""
        self._sim, self._vehicle, self._pause = sim, vehicle, STEP_SECONDS / speed if speed else 0
        self._result: Result | None = None
        self.steps: list[Step] = []
        """The ego at each step of the episode so far."""
        self.on_step: Callable[[Scene, Command], None] | None = None
        """For watching: it is given each step's scene, and the command that is carried out next."""

    @abstractmethod
    def _move(self, speed: float) -> float:
        """Advance by a step, at whose end the ego has this speed. Return its distance."""

    @abstractmethod
    def _objects(self) -> Objects:
        """Return the others as they truly are now."""

    @abstractmethod
    def _ego(self) -> Ego: ...

    @abstractmethod
    def _path(self, ego: Ego, distance: float) -> np.ndarray: ...

    @abstractmethod
    def _has_collided(self) -> bool: ...

    @abstractmethod
    def _run_on(self, steps: int) -> list[Objects]:
        """Return the traffic of the steps after the episode, as far as there is any."""

    @abstractmethod
    def _is_in_a_lane(self, ego: Boxes) -> bool: ...

    def _has_traffic(self) -> bool:
        return True

    def _name_of(self, cause: int) -> str:
        """Return what the task's own files call an object."""
        return str(cause)

    def _begin(self, site: Site, seed: int) -> None:
        """Start an episode. The caller then looks at each step up to 0, and calls `_arrive`."""
        vehicle, route = self._vehicle, site.route
        usual = self._sim.timeout_for(vehicle, site.speed_limit)
        allowed = self._sim.timeout or min(LONGEST_TIMEOUT, usual * site.slowness)
        self._timeout_steps = round(allowed / STEP_SECONDS)
        self._limits = limits = Limits.of(vehicle, site.launch)
        lateral = vehicle.lateral_acceleration or (site.approach and USUAL_LATERAL_ACCELERATION)
        if lateral:
            speeds = np.where(route.distance < 0, APPROACH_SPEED, UNLIMITED)
            speeds = np.minimum(speeds, route.curve_speeds(lateral))
            route = route.limited(speeds, COMFORTABLE * limits.deceleration)
        self.site, size = site._replace(route=route), complex(vehicle.length, vehicle.width)
        self._sight = Sight(site.perception, seed, route, site.start)
        if occlusion := occlusion_of(site.perception, site.walls):
            lanes = site.lanes or assumed_lanes(route, vehicle.length)
            self.site = self.site._replace(lanes=lanes)
            self._sight.block(occlusion, WatchedLanes(lanes, route, size, site.through), size.real)
        speed = min(site.approach_speed, limits.speed, float(route.speeds(-site.approach)))
        while speed > 0 and limits.braking(speed).distance(speed) > COMFORTABLE * site.approach:
            speed = max(0.0, speed - 0.1) * bool(site.approach)
        self.steps, self._result = [Step(site.start, -site.approach, speed)], Result.ONGOING
        self._drivetrain, self._crossing = Drivetrain(limits, speed, STEP_SECONDS), Crossing(limits)
        self._waited, self._stood_inside, self._last_step = 0, False, self._timeout_steps
        self._went: float | None = None
        """When the `go` began with which the ego left the line."""

    def _arrive(self) -> Scene:
        self._locate()
        return self.scene()

    def scene(self) -> Scene:
        if (step := self.steps[-1]).scene is None:
            ego, site = self._ego(), self.site
            path, route = self._path(ego, step.distance), site.route.after(step.distance)
            view = self._sight.newest()
            scene = Scene(
                ego,
                path,
                view.objects,
                step.time,
                route=route,
                hidden=view.hidden,
                visibility=view.visibility,
            )
            scene = self._crossing.completed(scene)
            assert scene.braking
            launch, braking = self._led(scene.launches[0], scene.braking)
            self.steps[-1] = step = step._replace(
                scene=replace(scene, launches=(launch,), braking=braking)
            )
        assert step.scene
        return step.scene

    def step(self, action: int | Decision) -> tuple[Outcome, Scene]:
        """Carry out a decision until the next is wanted. A plain `go` is final."""
        decision = action if isinstance(action, Decision) else Decision(action)
        check_action(decision.action)
        if self._result is not Result.ONGOING:
            raise InputError("no episode is under way: call reset first")
        crossing, before = self._crossing, len(self.steps)
        crossing.follow(decision)
        if (command := crossing.command).action != decision.action:  # As at a stop sign.
            decision = decision._replace(action=command.action, reason=command.reason)
        self._advance(decision)
        while self._result is Result.ONGOING and not crossing.wants_decision:
            self._advance(decision)
        return Outcome(decision.action, len(self.steps) - before, self._result), self.scene()

    def verdict(self) -> Verdict:
        """A crossing runs to its end, so that it can be learned from, but a late one fails."""
        assert self._result is not None
        steps = len(self.steps) - 1
        late = self._result is Result.SUCCESS and steps > self._timeout_steps
        result, waited = Result.TIMEOUT if late else self._result, self._waited * STEP_SECONDS
        return Verdict(result, steps * STEP_SECONDS, waited=waited, stood_inside=self._stood_inside)

    def trace(self) -> Trace:
        causes = {step.decision.cause for step in self.steps if step.decision}
        names = {
            cause: "hidden" if is_phantom(cause) else self._name_of(cause)
            for cause in causes
            if cause is not None
        }
        return Trace([Step(*step[:4]) for step in self.steps], self._went, names)

    def clip(self, run_on: float = 0.0) -> Clip:
        """Return the episode that has just ended, and so many seconds of the traffic after it."""
        assert self._result
        site, sight, limits = self.site, self._sight, self._limits
        lacking = round(run_on / STEP_SECONDS) + len(self.steps) - len(sight.truth)
        for objects in self._run_on(lacking) if lacking > 0 else ():
            sight.look(objects, None)
        launch, braking = self._led(limits.launch(), limits.braking(0.0))
        return Clip(
            route=site.route,
            length=site.through,
            size=complex(self._vehicle.length, self._vehicle.width),
            launch=launch,
            braking=braking,
            steps=self.steps,
            seen=sight.views(),
            result=self._result,
            truth=sight.truth,
            lanes=site.lanes,
            occlusion=sight.occlusion,
            unblocked=sight.unblocked() if sight.occlusion else (),
        )

    def _led(self, launch: Launch, braking: Braking) -> tuple[Launch, Braking]:
        lead = self.site.lead
        return launch._replace(delay=launch.delay - lead), braking._replace(
            delay=braking.delay - lead
        )

    def _locate(self) -> None:
        (now, distance, speed, *_), site = self.steps[-1], self.site
        # The command takes effect only after the vehicle's delay.
        ahead = distance + speed * (STEP_SECONDS + self._limits.delay)
        limit, through = float(site.route.speeds(ahead)), site.through - distance
        self._crossing.update(
            now, speed, Place(-distance, through, limit, site.stop_sign, site.lanes)
        )

    def _advance(self, decision: Decision) -> None:
        command, site = self._crossing.command, self.site
        self.steps[-1] = before = self.steps[-1]._replace(decision=decision)
        if self.on_step:
            self.on_step(self.scene(), command)
        speed = self._drivetrain.follow(command.speed or 0.0)
        distance = self._move(speed)
        self.steps.append(
            Step(site.start + len(self.steps) * STEP_SECONDS, distance, speed, decision)
        )
        self._sight.look(self._objects(), distance)
        self._locate()
        self._keep_score(before, command)
        self._result = self._judge(before)
        if self._pause:
            time.sleep(self._pause)

    def _keep_score(self, before: Step, command: Command) -> None:
        now = self.steps[-1]
        self._waited += command.action != GO and now.speed <= self._limits.creep_speed
        if before.distance <= ON_THE_LINE:
            self._went = (
                None if command.action != GO else before.time if self._went is None else self._went
            )
            if self._went is not None or now.distance > ON_THE_LINE:
                expected = self._limits.launch().times(np.array(self.site.through)) / STEP_SECONDS
                self._last_step = len(self.steps) - 2 + max(MAX_CROSSING_STEPS, 2 * int(expected))
                self._last_step = max(self._last_step, self._timeout_steps)
            else:
                self._last_step = self._timeout_steps
        if now.speed < STANDING_SPEED <= before.speed and now.distance > ON_THE_LINE:
            self._stood_inside = self._stood_inside or self._is_in_a_lane(ego_box(self._ego()))

    def _judge(self, before: Step) -> Result:
        now = self.steps[-1]
        if (now.distance > ON_THE_LINE or now.distance > before.distance) and self._has_collided():
            self._crossing.collide()
            return Result.COLLISION
        if self._crossing.phase is Phase.LEAVING:
            return Result.SUCCESS
        late = len(self.steps) > self._last_step or not self._has_traffic()
        return Result.TIMEOUT if late else Result.ONGOING
