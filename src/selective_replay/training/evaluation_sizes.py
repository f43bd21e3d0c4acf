"""How many episodes of each task a run is tested on. A short run gets short tests."""

import math

from selective_replay.settings.model import Settings
from selective_replay.settings.sections import USUAL_TEST_EPISODES

FINAL_PER_TRAINING = 2.5
"""Episodes in the last round of tests for each training episode. Tests are cheaper to drive."""
FEWEST_FINAL = 30
FEWEST_INTERIM, MOST_INTERIM = 2, 20
RISK_SETTINGS = 6
"""The report drives its episodes at this many settings of the policy and of the shield."""
RISK_SHARE = 0.125
"""Of the last round of tests, the most that is driven again at each of those."""


def final_episodes(settings: Settings) -> int:
    in_proportion = round(FINAL_PER_TRAINING * _training_per_task(settings))
    return settings.evaluation.episodes or min(
        USUAL_TEST_EPISODES, max(FEWEST_FINAL, in_proportion)
    )


def interim_episodes(settings: Settings) -> int:
    """By default, all the tests along the way are about as many episodes as the training."""
    own, stages = settings.evaluation, settings.curriculum.stages()
    if own.interim_episodes is not None:
        return own.interim_episodes
    rounds = len(stages) - 1
    if own.every:
        rounds = max(rounds, sum(length for _, length in stages) // own.every)
    in_proportion = int(_training_per_task(settings) / max(1, rounds))
    return min(MOST_INTERIM, max(FEWEST_INTERIM, in_proportion))


def risk_episodes(settings: Settings) -> int:
    """The report's figures on risk take at most about as many episodes as the training."""
    in_proportion = _training_per_task(settings) / RISK_SETTINGS
    return max(1, math.ceil(min(in_proportion, RISK_SHARE * final_episodes(settings))))


def _training_per_task(settings: Settings) -> float:
    """Return the length of the curriculum for each task that is tested."""
    total = sum(length for _, length in settings.curriculum.stages())
    return total / len(set(settings.tested_tasks))
