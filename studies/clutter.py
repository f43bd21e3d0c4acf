"""Does a parked car, a post or someone who stands hold the policy on an empty road?

python -m studies.clutter [POLICY] [PLACES]

Each is placed at random beside the ego's path. Only the places that the shield clears count.
"""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from selective_replay.agent.agent import Agent
from selective_replay.crossing.actions import GO, STEP_SECONDS
from selective_replay.evaluation.evaluate import agent_for, load_policy
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.scene import Scene
from selective_replay.settings.loading import load_settings
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.task_files import Crossroads, Traffic

from studies.rigs.tables import print_table

KERB = "A van at the kerb of the main road"
THINGS = {
    "A parked car": (Label.CAR, 4.5, 1.8),
    KERB: (Label.CAR, 7.0, 2.2),
    "A post": (Label.UNKNOWN, 0.3, 0.3),
    "Someone who stands": (Label.PEDESTRIAN, 0.5, 0.5),
}
NOISE, PATIENCE = 0.05, 5.0


def scenes_with(start: Scene, thing: str, rng: np.random.Generator) -> Iterator[Scene]:
    """Yield a waiting ego's scenes: first the true one, and then those that it perceives."""
    label, *size = THINGS[thing]
    (beside,) = start.points_ahead(rng.uniform(0, 25, 1))
    place, yaw = beside + complex(*rng.uniform(-8, 8, 2)), rng.integers(4) * np.pi / 2
    if thing == KERB:  # The main road has a lane of 3.2 m on each side of the x axis.
        side = rng.choice((-1, 1))
        place = side * complex(rng.uniform(7, 40), 3.2 + size[1] / 2 + rng.uniform(0, 1))
        yaw = np.pi * (side > 0)
    for step in range(1 + round(PATIENCE / STEP_SECONDS)):
        x, y, vx, vy = rng.normal((place.real, place.imag, 0, 0), NOISE * bool(step))
        objects = Objects.of([0], [x, y, yaw, vx, vy, *size], label=np.array([label], np.uint8))
        yield replace(start, objects=objects, time=step * STEP_SECONDS)


def goes(agent: Agent, scenes: list[Scene]) -> bool:
    agent.reset()
    return any(agent.decide(scene).action == GO for scene in scenes)


def tally(policy: str, thing: str, places: int, seed: int = 0) -> tuple[int, int]:
    """Return in how many places the shield clears it, and in how many of those the policy goes."""
    plain, shielded = load_settings(), load_settings(None, ["driver.shield=true"])
    shield = agent_for(load_policy("go", shielded), {}, shielded)
    driver, rng = agent_for(load_policy(policy, plain), {}, plain), np.random.default_rng(seed)
    # A road with no traffic at all has no lanes, and is what a vehicle without a map sees.
    traffic = Traffic(rate=1e-6 if thing == KERB else 0)
    with closing(SumoWorld()) as world:
        roads = (Crossroads(manoeuvre=way, traffic=traffic) for way in ("left", "forward", "right"))
        starts = [world.reset(road, 0) for road in roads]
    trials = (list(scenes_with(starts[number % 3], thing, rng)) for number in range(places))
    went = [goes(driver, seen) for true, *seen in trials if goes(shield, [true])]
    return len(went), sum(went)


if __name__ == "__main__":
    name, count = (*sys.argv[1:], *("base", "600")[len(sys.argv) - 1 :])
    counts = {thing: tally(name, thing, int(count)) for thing in THINGS}
    rows = ([thing, cleared, went / cleared] for thing, (cleared, went) in counts.items())
    print_table(["Beside the path", "Places that the shield clears", "Goes within 5 s"], rows)
