"""Driving episodes a step at a time, to be filmed or shown in `sumo-gui`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.agent.agent import Policy
from selective_replay.crossing.actions import BRAKE, Decision, Result, Verdict, action_name
from selective_replay.errors import InputError
from selective_replay.evaluation.evaluate import Episode, Failures, agent_for
from selective_replay.evaluation.watching.captions import carried_out, headline
from selective_replay.scene.footprints import ego_box, penetration
from selective_replay.scene.scene import Scene
from selective_replay.seeds import traffic_seed
from selective_replay.settings.model import Settings
from selective_replay.training.algorithm import rollout
from selective_replay.worlds.driving import DrivingWorld
from selective_replay.worlds.task_files import RecordedTask
from selective_replay.worlds.tasks import load_junction, load_tasks, task_name

TOUCHING = -1.0
"""The least overlap of whoever was hit, in metres. It is negative, as perception errs."""


class Frame(NamedTuple):
    task: str
    seconds: float
    scene: Scene
    decision: Decision
    """The one that is carried out from this scene on. After a collision, its cause is who hit."""
    result: Result = Result.ONGOING
    is_decided: bool = True
    """False in a drive's clip where nobody was asked."""
    is_advice: bool = False
    """Whether a person drove, and so the decision was not carried out."""

    @property
    def ended(self) -> bool:
        return self.result is not Result.ONGOING

    @property
    def state(self) -> str:
        """The action's name, or how the episode ended."""
        return self.result.name.lower() if self.ended else action_name(self.decision.action)

    @property
    def headline(self) -> str:
        if not (self.ended or self.is_decided):
            return "no decision"
        if not self.ended:
            return "our advice: " * self.is_advice + headline(self.decision)
        hit = self.decision.cause
        return self.state + ("" if hit is None else f" with object {hit}")

    @property
    def path(self) -> np.ndarray:
        """The line from the ego's centre to where its nose is when it is through."""
        scene = self.scene
        return scene.points_ahead(np.arange(-scene.ego.length / 2, scene.crossing_length + 1))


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

    def frame(scene: Scene, decision: Decision) -> Frame:
        return Frame(name, scene.time - world.current.steps[0].time, scene, decision)

    world.on_step = lambda scene, command: show(frame(scene, carried_out(world.decision, command)))
    driven = rollout(world, agent_for(policy, {name: task}, settings), task, episode.seed)
    last, result = driven.percepts[-1], driven.verdict.result
    hit = who_was_hit(last) if result is Result.COLLISION else None
    show(frame(last, Decision(BRAKE, cause=hit))._replace(result=result))
    return driven.verdict


def who_was_hit(scene: Scene) -> int | None:
    overlaps = penetration(ego_box(scene.ego), scene.objects)
    if overlaps.max(initial=TOUCHING) <= TOUCHING:
        return None
    return int(scene.objects.id[overlaps.argmax()])
