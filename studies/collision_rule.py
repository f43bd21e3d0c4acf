"""How well our collision rule agrees with SUMO's own verdict, on motions that SUMO really drove.

python -m studies.collision_rule [EPISODES A TASK] [SEED]

The ego goes, creeps and brakes at random. The rule then judges that motion twice: in the traffic
of the same episode, and as a counterfactual, in that of an episode in which the ego only waited.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from selective_replay.crossing.actions import BRAKE, CREEP, GO, LONGEST_WAIT, Decision, Result
from selective_replay.crossing.counterfactuals import Counterfactuals
from selective_replay.seeds import traffic_seed
from selective_replay.settings.sections import FAMILIES, PAPER_TASKS
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.tasks import load_junction

from studies.rigs.tables import print_table

VERDICTS = {
    (True, True): "both",
    (False, False): "neither",
    (True, False): "only SUMO",
    (False, True): "only the rule",
}


def tally(tasks: Sequence[str], episodes: int, seed: int, replayed: bool = False) -> Counter[str]:
    counts: Counter[str] = Counter()
    rng = np.random.default_rng(seed)
    with closing(SumoWorld()) as world:
        for task, number in ((load_junction(each), n) for each in tasks for n in range(episodes)):
            world.reset(task, traffic := traffic_seed(seed, number, test=True))
            action, result = GO, Result.ONGOING
            while result is Result.ONGOING:
                if rng.random() < (0.04 if action == GO else 0.15):
                    action = rng.choice((BRAKE, CREEP)) if action == GO else GO
                result = world.step(Decision(int(action), revocable=True))[0].result
            clip = world.clip(run_on=1)
            if replayed:
                world.reset(task, traffic)
                while world.step(LONGEST_WAIT)[0].result is Result.ONGOING:
                    pass
                clip = replace(world.clip(run_on=35), steps=clip.steps)
            counts[
                VERDICTS[result is Result.COLLISION, Counterfactuals(clip).driven().collides[0]]
            ] += 1
    return counts


if __name__ == "__main__":
    episodes, seed = (*map(int, sys.argv[1:]), *(100, 0)[len(sys.argv) - 1 :])
    rows = []
    for name, replayed in (("The same episode", False), ("As a counterfactual", True)):
        found = tally((*PAPER_TASKS, *FAMILIES), episodes, seed, replayed)
        rows.append([name, *(str(found[each]) for each in VERDICTS.values())])
    print_table(["Traffic", *(f"Collision by {each}" for each in VERDICTS.values())], rows)
