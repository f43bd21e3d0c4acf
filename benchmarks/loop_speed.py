"""Whole runs, timed from their first episode to their last: no start-up and no tests."""

import cProfile
import pstats
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import gymnasium
import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes

from selective_replay.run.folder import RunFolder
from selective_replay.settings.loading import PAPER_PRESET, load_settings
from selective_replay.training.runs import SimulatedRun

from benchmarks.measuring import Row, dearer, faster, in_turn, spread
from studies.drive_bags import AUTOWARE, VEHICLE, Sensors, recording, write_bag
from studies.rigs.commands import summaries
from studies.rigs.sumo_drives import drives

TASK, EPISODES, CHUNK, ROUNDS = "left2", 150, 10, 3
NO_TESTS = "evaluation.episodes=1", "evaluation.interim_episodes=0"
ONE_CORE = "run.jobs=1"


@contextmanager
def warm_loop() -> Iterator[tuple[SimulatedRun, Iterator[object]]]:
    """Yield a run whose junction is built, and the episodes that remain of it."""
    episodes = f"curriculum.episodes={EPISODES + 2}"
    settings = load_settings(PAPER_PRESET, [f"curriculum.tasks={TASK}", episodes, *NO_TESTS])
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(SimulatedRun(settings, RunFolder(Path(folder)))) as loop,
    ):
        trials = loop.trials()
        next(trials), next(trials)
        yield loop, (next(trials) for _ in range(EPISODES))


def train_seconds() -> float:
    with warm_loop() as (_, episodes):
        start = time.perf_counter()
        list(episodes)
        return (time.perf_counter() - start) / EPISODES


def sb3_seconds(updates: int) -> float:
    env = gymnasium.make("selective_replay/Intersection-v0", task=TASK, backend="traci")
    with closing(env):
        env.reset()
        model = DQN(
            "MlpPolicy",
            env,
            learning_rate=5e-4,
            buffer_size=1000,
            learning_starts=0,
            batch_size=60,
            train_freq=(CHUNK, "episode"),
            gradient_steps=round(updates * CHUNK / EPISODES),
            exploration_initial_eps=0.1,
            exploration_final_eps=0.1,
            policy_kwargs={"net_arch": [128, 128]},
            seed=0,
            device="cpu",
        )
        start = time.perf_counter()
        model.learn(10**6, StopTrainingOnMaxEpisodes(EPISODES + 1))
        seconds = time.perf_counter() - start
    print(f"SB3: {model.num_timesteps} transitions, {model._n_updates} updates", file=sys.stderr)
    return seconds / EPISODES


def beside_sb3() -> Iterator[Row]:
    # A run repeats exactly, and the profiler does not slow SUMO's own code.
    with warm_loop() as (loop, episodes), cProfile.Profile() as profile:
        list(episodes)
    updates, functions = loop.learner.updates, pstats.Stats(profile).stats
    print(f"train: {loop.replay.memory.offered} transitions, {updates} updates", file=sys.stderr)
    in_sumo = sum(each[2] for (_, _, name), each in functions.items() if "_libsumo" in name)
    times = in_turn({"ours": train_seconds, "SB3": lambda: sb3_seconds(updates)}, ROUNDS, False)
    yield faster("An episode of `train`", times["ours"], "SB3 on TraCI", times["SB3"], " ms", 3)
    share = spread(in_sumo / EPISODES / times["ours"], "%")
    yield Row("SUMO's share of that", share, "", "", "", None)


def command_seconds(name: str) -> float:
    """Time a command between the lines with which it announces its stages."""
    tasks = "curriculum.tasks=[forward,challenge,forward,challenge]"
    stages = f"curriculum.episodes=[5,5,{EPISODES},{EPISODES}]"
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "selective_replay", name, tasks, stages, *NO_TESTS]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [*command, f"--config={PAPER_PRESET}", ONE_CORE, "--out", folder], **pipes
        ) as child:
            (watchdog := threading.Timer(180, child.kill)).start()
            times = [time.perf_counter() for line in child.stderr if line.startswith("episode")]
            watchdog.cancel()
    if child.returncode:
        raise RuntimeError(f"{name} exited with {child.returncode}")
    return float(np.diff(times)[2:].sum()) / (2 * EPISODES)


def up_beside_train() -> Iterator[Row]:
    rivals = {name: lambda name=name: command_seconds(name) for name in ("up", "train")}
    times = in_turn(rivals, ROUNDS, False)
    yield dearer("An episode of `up`", times["up"], "`train`", times["train"], " ms", 3)


def archive() -> Iterator[Row]:
    """The whole command, start-up included. Each drive has 20 crossings of `TASK`."""
    policies = set()

    def seconds(jobs: int) -> float:
        with tempfile.TemporaryDirectory() as out:
            start, own = time.perf_counter(), (VEHICLE, f"bag.jobs={jobs}", "run.report=false")
            summaries([["train", "--bag", bags, *own, "--out", out]])
            policies.add((Path(out) / "policy.onnx").read_bytes())
            return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as bags:
        for day in range(20):
            recorded = recording(islice(drives(TASK, day), 20), Sensors(seed=day))
            write_bag(Path(bags) / f"day_{day}", AUTOWARE, recorded)
        times = in_turn({str(n): partial(seconds, n) for n in (1, 2)}, ROUNDS, False)
    if len(policies) > 1:
        raise RuntimeError("the workers changed the policy")
    yield faster("An archive of 20 drives, on 2 cores", times["2"], "on one", times["1"], " s", 1.7)
