"""Data and processes that several test modules need."""

import io
import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import numpy as np
import psutil

from selective_replay.crossing.actions import GO, Result
from selective_replay.evaluation.evaluate import agent_for
from selective_replay.memory.transitions import Transitions
from selective_replay.scene.objects import BOX_FIELDS, Objects
from selective_replay.scene.scene import Ego, Scene
from selective_replay.settings.loading import load_settings
from selective_replay.settings.spaces import driving_space
from selective_replay.stop import STOP_SIGNALS
from selective_replay_cli import main

SHAPE = driving_space("objects").shape
EXACT = ["driver.encoder=objects", "memory.precision=float32"]
"""For a memory whose observations tell their numbers."""
COMMAND = [sys.executable, "-m", "selective_replay_cli"]
SHORT_RUN = [
    "curriculum.tasks=[left,right]",
    "curriculum.episodes=40",
    "sim.run_on=6",
    "learner.moments_per_second=1",
    "learner.warm_up=20",
    "learner.updates_per_transition=0.25",
    "learner.export_every=5",
    "evaluation.episodes=5",
    "evaluation.every=20",
    "evaluation.interim_episodes=2",
    "run.report=false",
]
TINY_RUN = [
    *SHORT_RUN,
    "curriculum.tasks=left",
    "learner.hidden=8",
    "evaluation.interim_episodes=0",
]
AT_THE_LINE = [
    "driver.encoder=objects",
    "learner.consistency=0",
    "learner.batch_size=60",
    "learner.learning_rate=7e-4",
]
"""Its episodes are the quickest, for tests of what does not depend on the encoder."""
LENIENT_GATE = [
    "gate.enabled=true",
    "gate.share=0.5",
    "gate.tolerance=1",
    "gate.keep=50",
    "learner.export_every=25",
    "curriculum.episodes=120",
]


def numbered_rows(start, stop, width=3, **further):
    """Rows in which every column tells the row's number."""
    numbers = np.arange(start, stop)
    observation = np.repeat(numbers[:, None], width, axis=1).astype(np.float32)
    return {
        "observation": observation,
        "action": numbers % 5,
        "reward": numbers + 1.0,
        "discount": np.full(len(numbers), 0.5),
        "next_observation": observation + 0.5,
        **further,
    }


def episode_steps(length, episode=0, ending="terminated", shape=SHAPE):
    def observation(step):
        return np.full(shape, (episode + step / 100) / 1024)

    return Transitions.joined(
        Transitions.one(
            episode=episode,
            step=step,
            observation=observation(step),
            action=step % 5,
            reward=step + 1.0,
            duration=1 + step % 3,
            next_observation=observation(step + 1),
            terminated=step == length - 1 and ending == "terminated",
            truncated=step == length - 1 and ending == "truncated",
            result=Result.SUCCESS * (step == length - 1 and ending == "terminated"),
        )
        for step in range(length)
    )


def agent_with(*assignments, policy=lambda scene: GO):
    return agent_for(policy, {}, load_settings(None, assignments))


def scene_with(*cars):
    """The ego's nose is at the origin and points along y. A car is (x, y, vx, vy)."""
    objects = [(x, y, np.arctan2(vy, vx), vx, vy, 5.0, 1.8) for x, y, vx, vy in cars]
    return Scene(
        Ego(0.0, -2.5, np.pi / 2, 0.0, 5.0, 1.8),
        np.array([[0.0, 0.0], [-2.5, 60.0]]),
        Objects.of(range(len(cars)), objects),
    )


def boxes_of(*scenes):
    """Return a row for each of `BOX_FIELDS`, over all of the scenes' objects."""
    return np.hstack([[getattr(scene.objects, name) for name in BOX_FIELDS] for scene in scenes])


def run_command(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=180, **options)


def call(*arguments):
    """Run a command in this process, where the process is not the point."""
    out, err, argv, code = io.StringIO(), io.StringIO(), sys.argv, 0
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    sys.argv = ["selective-replay", *map(str, arguments)]
    try:
        with redirect_stdout(out), redirect_stderr(err):
            main()
    except SystemExit as end:
        code = end.code
    finally:
        sys.argv = argv
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return subprocess.CompletedProcess(arguments, code, out.getvalue(), err.getvalue())


def call_json(*arguments):
    done = call(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def refusal(folder, *arguments):
    """Return the one line with which a command refuses, having changed nothing in `folder`."""
    before, done = files_in(folder), call(*arguments)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert files_in(folder) == before
    return done.stderr


def run_json(*arguments, **options):
    done = run_command(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@contextmanager
def started(command, log, **options):
    """A child that is killed, with its own children, if the test leaves it running."""
    with log.open("w") as file:
        child = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, **options)
    try:
        yield child
    finally:
        if child.poll() is None:
            for process in [*psutil.Process(child.pid).children(recursive=True), child]:
                process.kill()
            child.wait(10)


def wait_until(condition, seconds=60, pause=lambda: time.sleep(0.02)):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        pause()
    return value
