"""How true a policy's predicted risk is, and what its safety costs in waiting beside a rule's."""

from collections.abc import Iterator
from contextlib import closing
from itertools import product

import numpy as np
from pydantic import BaseModel

from selective_replay.agent.agent import Policy
from selective_replay.agent.onnx_policy import OnnxPolicy, name_of
from selective_replay.crossing.actions import Result, Verdict
from selective_replay.evaluation.evaluate import load_policy
from selective_replay.run.display import ProgressBar
from selective_replay.run.scores import score
from selective_replay.seeds import traffic_seed
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import SimSettings
from selective_replay.stop import StopRequest
from selective_replay.training.algorithm import Rollout
from selective_replay.training.rollouts import Tests
from selective_replay.worlds.tasks import load_tasks

FORMAT = 1
MAX_RISKS = (0.005, 0.02, 0.1)
SHIELD_GAPS = (0.0, 0.5, 1.5)
BIN_EDGES = (0.005, 0.02, 0.1, 0.3, 0.7)


class Point(BaseModel):
    setting: float
    collision: float
    timeout: float
    mean_wait: float


class Bin(BaseModel):
    moments: int
    predicted: float
    collided: float


class Risk(BaseModel):
    format: int = FORMAT
    policy_name: str
    episodes: int
    """Behind each point."""
    policy: list[Point]
    """By `driver.max_risk`, with no shield."""
    rule: list[Point]
    """The shield alone, by `driver.shield_gap`."""
    calibration: list[Bin]


def measure_risk(
    policy: OnnxPolicy, settings: Settings, each: int, stop: StopRequest | None = None
) -> Risk | None:
    """Drive the first `each` tests of every task, at each setting. Return None if stopped."""
    tasks, rule = load_tasks(settings.curriculum.tasks), load_policy("go", settings)
    seeds = [traffic_seed(settings.seed, number, test=True) for number in range(each)]
    trials = list(product(tasks.values(), seeds))
    drivers: list[tuple[Policy, str, float]] = [(policy, "max_risk", risk) for risk in MAX_RISKS]
    drivers += [(rule, "shield_gap", gap) for gap in SHIELD_GAPS]
    points, moments = list[Point](), list[tuple[float, bool]]()
    plain = settings.model_copy(
        update={"sim": SimSettings(timeout=settings.sim.timeout, approach=settings.sim.approach)}
    )
    episodes = len(drivers) * len(trials)
    with Tests(plain, tasks, episodes) as tests, closing(ProgressBar(episodes)) as bar:
        for driver, name, value in drivers:
            own = settings.driver.model_copy(update={name: value, "shield": driver is rule})
            # The first setting is the strictest. It waits longest, and so shows the most moments.
            verdicts, calibrates = list[Verdict](), not points
            for episode in tests.each(driver, trials, own, hindsight=calibrates):
                if stop and stop.made:
                    return None
                bar.show("measuring the risk", len(points) * len(trials) + len(verdicts))
                verdicts.append(episode.verdict)
                moments.extend(_moments(episode) if calibrates else ())
            points.append(Point(setting=value, **score(verdicts)))
    return Risk(
        policy_name=name_of(policy.model),
        episodes=len(trials),
        policy=points[: len(MAX_RISKS)],
        rule=points[len(MAX_RISKS) :],
        calibration=calibration(*np.reshape(moments, (-1, 2)).T),
    )


def _moments(episode: Rollout) -> Iterator[tuple[float, bool]]:
    """Yield each decision's risk, and whether going collided or would have."""
    for decision, going in zip(episode.decisions, episode.going, strict=True):
        if going and not np.isnan(decision.risk):
            yield decision.risk, going.result is Result.COLLISION


def calibration(risks: np.ndarray, collided: np.ndarray) -> list[Bin]:
    bins = np.digitize(risks, BIN_EDGES)
    return [
        Bin(moments=own.sum(), predicted=risks[own].mean(), collided=collided[own].mean())
        for own in (bins == number for number in np.unique(bins))
    ]
