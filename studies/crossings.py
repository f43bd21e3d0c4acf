"""The onboard preset over many crossings, beside two rules and a driver who knows the future.

EACH=2000 python -m studies.crossings [preset] [no_gap] [ceiling] [shield] [ttc=GAP ...]

`curriculum.tasks=[...]` chooses the tasks that are crossed.
"""

import os
import sys
from collections.abc import Callable
from contextlib import closing
from itertools import product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from selective_replay.agent.agent import Agent
from selective_replay.agent.baselines import baseline
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.crossing.actions import Result, Verdict
from selective_replay.evaluation.evaluate import agent_for, with_foresight
from selective_replay.run.folder import RunFolder
from selective_replay.seeds import traffic_seed
from selective_replay.settings.loading import ONBOARD_PRESET, load_settings
from selective_replay.settings.model import Settings
from selective_replay.training.algorithm import rollout
from selective_replay.training.runs import SimulatedRun
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.task_files import Crossroads, Junction, Traffic
from selective_replay.worlds.tasks import load_junction

from studies.rigs.commands import NO_TESTS, summaries
from studies.rigs.tables import print_table

RUNS = Path("runs/crossings")
EACH, TIMEOUT = int(os.environ.get("EACH", 2000)), 60
ROWS = "preset", "no_gap", "ceiling", "shield", "ttc=0.55", "ttc=0.6"
TASKS = [word for word in sys.argv[1:] if word.startswith("curriculum.tasks=")]
VEHICLE = load_settings(
    None,
    [
        # Its own seed, so that it does not meet the traffic that it was trained on.
        *("seed=1", "vehicle.mode=simulated", "vehicle.id=car", f"init_from={RUNS / 'trained'}"),
        *("memory.budget=4MiB", f"sim.timeout={TIMEOUT}"),
        *(f"curriculum.episodes={EACH}", *NO_TESTS, *TASKS),
    ],
    preset=ONBOARD_PRESET,
)
JAM = Crossroads(manoeuvre="forward", lanes=3, traffic=Traffic(rate=1))

Drive = Callable[[SumoWorld, Junction, int], Verdict]


def preset() -> list[Verdict]:
    """It starts from the default run, and every crossing counts while it goes on learning."""
    summaries([["train", "gate.enabled=true", *NO_TESTS, "--out", VEHICLE.init_from]])
    verdicts: list[Verdict] = []
    with (
        TemporaryDirectory() as folder,
        closing(SimulatedRun(VEHICLE, RunFolder(Path(folder)))) as loop,
    ):
        record, memory = loop.coordinator.record, loop.replay.memory
        loop.coordinator.record = lambda t, v: record(t, v) if t.test else verdicts.append(v)
        inherited = memory.offered
        for _ in loop.trials():
            pass
        print(f"{memory.offered - inherited:,} rows came to {len(memory):,} slots", file=sys.stderr)
        (RUNS / "policy.onnx").write_bytes(loop.policy.model)
    return verdicts


def no_gap() -> list[Verdict]:
    """The policy that `preset` ended with, in traffic as dense as SUMO makes it."""
    agent = agent_for(OnnxPolicy.read(RUNS / "policy.onnx"), {}, VEHICLE)
    with closing(SumoWorld(timeout=TIMEOUT)) as world:
        return [rollout(world, agent, JAM, traffic_seed(0, n, True)).verdict for n in range(50)]


def on_the_presets_traffic(drive: Drive, stride: int = 1) -> list[Verdict]:
    tasks = enumerate(map(load_junction, VEHICLE.curriculum.tasks))
    with closing(SumoWorld(timeout=TIMEOUT)) as world:
        return [
            drive(world, task, traffic_seed(VEHICLE.seed, stage * EACH + n, False))
            for (stage, task), n in product(tasks, range(0, EACH, stride))
        ]


def following(agent: Agent) -> list[Verdict]:
    return on_the_presets_traffic(
        lambda world, task, seed: rollout(world, agent, task, seed).verdict
    )


def ttc(gap: float) -> list[Verdict]:
    return following(agent_for(baseline("ttc", 0, gap), {}, Settings()))


def shield() -> list[Verdict]:
    """The preset's shield alone: it goes whenever that lets it."""
    return following(agent_for(baseline("go", 0, 0), {}, VEHICLE))


def ceiling() -> list[Verdict]:
    """Try each moment in SUMO, and take the first that ends well. On every tenth crossing."""
    return on_the_presets_traffic(with_foresight, stride=10)


def row(name: str) -> list[object]:
    part, _, gap = name.partition("=")
    parts = {each.__name__: each for each in (preset, no_gap, ceiling, shield)}
    verdicts = ttc(float(gap)) if part == "ttc" else parts[part]()
    results = [verdict.result for verdict in verdicts]
    times = [seconds for result, seconds, *_ in verdicts if result is Result.SUCCESS]
    counts = (results.count(each) for each in (Result.SUCCESS, Result.COLLISION, Result.TIMEOUT))
    return [name, len(results), *counts, f"{fmean(times):.2f} s" if times else ""]


if __name__ == "__main__":
    header = "Driver", "Crossings", "Through", "Collisions", "Time-outs", "Time to cross"
    print_table(header, map(row, [word for word in sys.argv[1:] if word not in TASKS] or ROWS))
