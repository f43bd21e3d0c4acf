"""Driving episodes a step at a time, to be filmed or shown in `sumo-gui`."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from selective_replay.crossing.actions import GO, Outcome, Verdict
from selective_replay.agent.agent import Policy
from selective_replay.agent.encoders import ENCODERS, PATH_DISTANCES
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.errors import InputError
from selective_replay.evaluation.evaluate import Episode, Failures, agent_for
from selective_replay.scene.scene import Scene
from selective_replay.seeds import traffic_seed
from selective_replay.settings.model import Settings
from selective_replay.training.algorithm import rollout
from selective_replay.worlds.driving import DrivingWorld
from selective_replay.worlds.task_files import DrivingTask, RecordedTask
from selective_replay.worlds.tasks import load_junction, load_tasks, task_name

VIEW = "View #0"
HALF_WIDTH, HALF_HEIGHT = 70, 35
PATH_COLOUR = (86, 180, 233, 255)
VALUES = " (value of going {:+.2f}, of waiting {:+.2f})"
END_SECONDS = 1.0


class Frame(NamedTuple):
    task: str
    seconds: float
    scene: Scene
    state: str
    """`waiting`, `going`, or how the episode ended."""
    values: tuple[float, float] | None = None
    """Of going and of the best wait, at the latest decision. A baseline has none."""
    risk: float | None = None

    @property
    def caption(self) -> str:
        return self.state + ("" if self.risk is None else f", risk {self.risk:.1%}")

    @property
    def ended(self) -> bool:
        return self.state not in ("waiting", "going")


def first_tests(tasks: Sequence[str], each: int, seed: int) -> list[Episode]:
    """Return the episodes with which `evaluate` begins."""
    load_tasks(tasks)
    seeds = [traffic_seed(seed, number, test=True) for number in range(each)]
    return [Episode(task=task, seed=own) for task in tasks for own in seeds]


def needs_film(episodes: Sequence[Episode]) -> bool:
    """`sumo-gui` cannot show a recording."""
    tasks = {episode.task for episode in episodes}
    return any(isinstance(load_junction(task), RecordedTask) for task in tasks)


def failed_episodes(failures: Failures, tasks: Sequence[str] | None, each: int) -> list[Episode]:
    found: dict[str, list[Episode]] = {}
    for episode in failures.episodes:
        found.setdefault(task_name(episode.task), []).append(episode)
    names = map(task_name, tasks) if tasks else found
    if not (chosen := [episode for name in names for episode in found.get(name, [])[:each]]):
        raise InputError("the file holds no failure" + " of these tasks" * bool(tasks))
    return chosen


def watch_episode(
    world: DrivingWorld,
    policy: Policy,
    settings: Settings,
    episode: Episode,
    show: Callable[[Frame], None],
) -> Verdict:
    name, task = task_name(episode.task), load_junction(episode.task)
    watched = _Watched(world, name, policy, show)
    return rollout(watched, agent_for(policy, {name: task}, settings), task, episode.seed).verdict


class _Watched:
    """A world that shows a frame for each 0.2 s, within an action too."""

    def __init__(
        self, world: DrivingWorld, name: str, policy: Policy, show: Callable[[Frame], None]
    ) -> None:
        self._world, self._name, self._policy, self._show = world, name, policy, show
        world.on_step = self._on_step

    def reset(self, task: DrivingTask, seed: int) -> Scene:
        self._frame = Frame(self._name, 0.0, self._world.reset(task, seed), "waiting")
        self._began = self._frame.scene.time
        return self._frame.scene

    def step(self, action: int) -> tuple[Outcome, Scene]:
        frame = self._frame._replace(state="going" if action == GO else "waiting")
        self._frame = (
            _judged(frame, self._policy) if isinstance(self._policy, OnnxPolicy) else frame
        )
        return self._world.step(action)

    def counterfactuals(self) -> list[Outcome | None]:
        return []

    def verdict(self) -> Verdict:
        verdict = self._world.verdict()
        self._show(self._frame._replace(state=verdict.result.name.lower()))
        return verdict

    def _on_step(self, scene: Scene) -> None:
        self._show(self._frame)
        self._frame = self._frame._replace(seconds=scene.time - self._began, scene=scene)


def _judged(frame: Frame, policy: OnnxPolicy) -> Frame:
    values, risk = policy.predict(ENCODERS[policy.space.encoder].encode(frame.scene)[None])
    go, *waits = values[0].tolist()
    return frame._replace(values=(go, max(waits)), risk=None if risk is None else float(risk[0]))


class Window:
    def __init__(self, world: DrivingWorld) -> None:
        self._world = world

    def show(self, moment: Frame) -> None:
        sumo, (x, y, *_) = self._world.simulated.sumo, moment.scene.ego
        if not moment.seconds:
            corners = x - HALF_WIDTH, y - HALF_HEIGHT, x + HALF_WIDTH, y + HALF_HEIGHT
            sumo.gui.setBoundary(VIEW, *corners)
            path = [(p.real, p.imag) for p in moment.scene.points_ahead(PATH_DISTANCES)]
            sumo.polygon.add("path", path, PATH_COLOUR, layer=100, lineWidth=0.3)
            sumo.poi.add("caption", x, y - HALF_HEIGHT / 2, (0, 0, 0, 0), layer=100)
        values = VALUES.format(*moment.values) if moment.values else ""
        sumo.poi.setType("caption", moment.caption + values)
        if moment.ended:
            time.sleep(END_SECONDS)
