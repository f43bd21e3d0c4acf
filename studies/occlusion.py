"""What hidden road costs: `python -m studies.occlusion POLICY EPISODES [SETTING=VALUE ...]`.

It drives `occluded` while ignoring what is hidden and while knowing the future, and the other tasks
with a clear view and with vehicles that hide each other.
"""

import sys
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from selective_replay.agent.agent import Agent
from selective_replay.crossing.actions import Result, Verdict
from selective_replay.evaluation.evaluate import agent_for, load_policy, with_foresight
from selective_replay.scene.objects import NO_OBJECTS
from selective_replay.settings.loading import load_settings
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.task_files import Family, Perception, SumoTask
from selective_replay.worlds.tasks import load_tasks


def with_hiding(task: SumoTask) -> SumoTask:
    hiding = {"vehicles_hide": True}
    own = hiding if isinstance(task, Family) else {"perception": Perception(**hiding)}
    return task.model_copy(update=own)


def drive(world: SumoWorld, agent: Agent, task: SumoTask, seed: int, heeds: bool = True) -> Verdict:
    agent.reset()
    scene, result = world.reset(task, seed), Result.ONGOING
    while result is Result.ONGOING:
        decision = agent.decide(scene if heeds else replace(scene, hidden=NO_OBJECTS))
        (_, _, result, _), scene = world.step(decision)
    return world.verdict()


def main(policy: str, episodes: str, *assignments: str) -> None:
    settings = load_settings(None, list(assignments))
    agent, rule = (agent_for(load_policy(each, settings), {}, settings) for each in (policy, "ttc"))
    tasks = load_tasks(settings.curriculum.tasks)
    with closing(SumoWorld(settings.sim, settings.vehicle)) as world:
        for name, task in tasks.items():
            rows = {
                "clear": partial(drive, world, agent, task),
                "hiding": partial(drive, world, agent, with_hiding(task)),
            }
            if name == "occluded":
                rows = {
                    "ignored": partial(drive, world, agent, task, heeds=False),
                    "ignored by ttc": partial(drive, world, rule, task, heeds=False),
                    "foresight": partial(with_foresight, world, task),
                }
            for case, driver in rows.items():
                seeds = range(1, 2 * int(episodes), 2)  # Odd seeds are those of tests.
                verdicts = list(map(driver, seeds))
                ends = [each.result for each in verdicts]
                shares = (
                    f"{ends.count(result) / len(ends):.1%} {result.name.lower()}"
                    for result in (Result.SUCCESS, Result.COLLISION, Result.TIMEOUT)
                )
                seconds = np.mean([each.seconds for each in verdicts])
                print(f"{name}, {case}: {', '.join(shares)}, {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
