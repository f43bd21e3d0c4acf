"""Which memory keeps the most? Each learns from the same stream of the default curriculum.

python -m studies.memories [SEED]

The measure is the log loss of the last policy's risks on the moments of test traffic, since a few
collisions in a thousand crossings are too few to tell close methods apart.
"""

import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.crossing.actions import BRAKE, STEP_SECONDS
from selective_replay.crossing.counterfactuals import unpacked
from selective_replay.memory.transitions import Transitions
from selective_replay.persistence.scratch import ScratchFolder
from selective_replay.run.folder import RunFolder
from selective_replay.seeds import traffic_seed
from selective_replay.settings.loading import load_settings
from selective_replay.training.algorithm import experience_of, learn, remember
from selective_replay.training.trainer import Trainer
from selective_replay.worlds.driving import DrivingWorld
from selective_replay.worlds.tasks import load_junction

from studies.rigs.tables import print_table

TEST_EPISODES = 6
SIZES = {"2.1 MB": 2_100_000, "0.25 MB": 250_000}
MEMORIES = {
    "`distribution`": ["memory.strategy=distribution"],
    "`stratified`": ["memory.strategy=stratified"],
    "`stratified`, without buckets": ["memory.strategy=stratified", "memory.buckets=false"],
    "A FIFO alone": ["memory.strategy=distribution", "memory.episodic=0"],
}
FIFO_SHARE, SLOT_BYTES = 0.2, 480


def episodes(stages: list[tuple[str, int]], seed: int, test: bool) -> Iterator[Transitions]:
    """The ego only waits, so that the stream does not depend on any one policy."""
    settings = load_settings(None, [f"seed={seed}", f"sim.timeout={STEP_SECONDS}", "sim.run_on=70"])
    tasks = [load_junction(name) for name, length in stages for _ in range(length)]
    with closing(DrivingWorld(settings.sim, settings.vehicle)) as world:
        for number, task in enumerate(tasks):
            world.reset(task, traffic_seed(seed, number, test))
            world.step(BRAKE)
            yield experience_of(world, settings, number)


def learned(stream: list[Transitions], assignments: list[str]) -> OnnxPolicy:
    with ScratchFolder() as folder:
        settings = load_settings(None, [*assignments, "run.save_every=1e9"])
        trainer = Trainer(settings, RunFolder(Path(folder)))
        for transitions in stream:
            remember(trainer, transitions)
            learn(trainer)
        trainer.discard()
        return trainer.policy


def log_loss(policy: OnnxPolicy, moments: Transitions) -> float:
    known, collides = unpacked(moments.alternatives)
    risks = np.clip(policy.predict(moments.observation).risks, 1e-6, 1 - 1e-6)
    return float(-np.log(np.where(collides, risks, 1 - risks))[known].mean())


def main(seed: int) -> None:
    stages = load_settings().curriculum.stages()
    stream = list(episodes(stages, seed, test=False))
    tests = [Transitions.joined(episodes([(n, TEST_EPISODES)], seed, True)) for n, _ in stages]
    rows = []
    for size, budget in SIZES.items():
        for name, own in MEMORIES.items():
            slots = int(FIFO_SHARE * budget / SLOT_BYTES)
            fifo = [] if "FIFO" in name else [f"memory.fifo={slots}"]
            room = f"memory.budget={budget}", "memory.unfinished_rows=0"
            policy = learned(stream, [f"seed={seed}", *room, *own, *fifo])
            losses = [log_loss(policy, each) for each in tests]
            rows.append([size, name, f"{np.mean(losses):.3f}", f"{np.mean(losses[:5]):.3f}"])
            print(rows[-1], file=sys.stderr, flush=True)
    print_table(["Budget", "Memory", "All tasks", "The first five"], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
