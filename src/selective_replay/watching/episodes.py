"""Driving episodes a step at a time, for someone to watch."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from selective_replay.driving.actions import GO, STEP_SECONDS, Verdict
from selective_replay.driving.encoders import ENCODERS
from selective_replay.errors import InputError
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.run.evaluate import Policy, for_junctions
from selective_replay.run.failures import Episode, Failures
from selective_replay.scene.scene import Scene
from selective_replay.seeds import traffic_seed
from selective_replay.settings import Settings
from selective_replay.sim.tasks import load_junction, load_tasks, task_name
from selective_replay.sim.world import World


class Moment(NamedTuple):
    task: str
    seconds: float
    scene: Scene
    state: str
    """`waiting`, `going`, or how the episode ended."""
    values: tuple[float, float] | None
    """Of going and of the best wait, at the latest decision. A baseline has none."""

    @property
    def ended(self) -> bool:
        return self.state not in ("waiting", "going")


def first_tests(tasks: Sequence[str], each: int, seed: int) -> list[Episode]:
    """Return the episodes with which `evaluate` begins."""
    load_tasks(tasks)
    seeds = [traffic_seed(seed, number, test=True) for number in range(each)]
    return [Episode(task=task, seed=own) for task in tasks for own in seeds]


def failed_episodes(failures: Failures, tasks: Sequence[str] | None, each: int) -> list[Episode]:
    found: dict[str, list[Episode]] = {}
    for episode in failures.episodes:
        found.setdefault(task_name(episode.task), []).append(episode)
    names = map(task_name, tasks) if tasks else found
    if not (chosen := [episode for name in names for episode in found.get(name, [])[:each]]):
        raise InputError("the file holds no failure" + " of these tasks" * bool(tasks))
    return chosen


def watch_episode(
    world: World,
    policy: Policy,
    settings: Settings,
    episode: Episode,
    show: Callable[[Moment], None],
) -> Verdict:
    decide, name = for_junctions(policy, settings), task_name(episode.task)
    moments: list[Moment] = []

    def choose(scene: Scene) -> int:
        action, steps = decide(scene), max(0, len(moments) - 1)
        state = "going" if action == GO else "waiting"
        moments[steps:] = [Moment(name, steps * STEP_SECONDS, scene, state, _values(policy, scene))]
        return action

    def on_step(scene: Scene) -> None:
        show(moments[-1])
        moments.append(moments[-1]._replace(seconds=len(moments) * STEP_SECONDS, scene=scene))

    world.on_step = on_step
    verdict = world.drive(load_junction(episode.task), episode.seed, choose)
    show(moments[-1]._replace(state=verdict.result.name.lower()))
    return verdict


def _values(policy: Policy, scene: Scene) -> tuple[float, float] | None:
    if not isinstance(policy, OnnxPolicy):
        return None
    go, *waits = policy.q_values(ENCODERS[policy.space.encoder].encode(scene)[None])[0].tolist()
    return go, max(waits)
