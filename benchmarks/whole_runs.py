"""What a user waits for, from the command to its end, beside the previous release."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from selective_replay.settings.sections import PAPER_TASKS

from benchmarks.measuring import Row

ROOT = Path(__file__).parents[1]
RELEASE = "b15e17b"


def call(checkout: Path, *command: object) -> bytes:
    """Each checkout has its own environment, into which nothing of ours may reach."""
    own = ("_ROS_WHEELS", "LD_LIBRARY_PATH", "PYTHONPATH", "AMENT_PREFIX", "ROS_DISTRO", "MAKE")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    variables["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    return subprocess.check_output([*map(str, command)], cwd=checkout, env=variables, timeout=3600)


def timed(checkout: Path, name: str) -> tuple[float, float, bytes]:
    """Return the seconds, the success on the paper's five, and the policy."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        program = checkout / ".venv/bin/selective-replay"
        summary = call(checkout, program, name, "--out", out, "--json")
        seconds, tasks = time.perf_counter() - start, json.loads(summary)["tasks"]
        five = fmean(tasks[task]["success"] for task in PAPER_TASKS)
        return seconds, five, Path(out, "policy.onnx").read_bytes()


def beside_the_release() -> Iterator[Row]:
    """Each runs once. `make run` is `up`, after set-up."""
    with tempfile.TemporaryDirectory() as folder:
        old, policies = Path(folder), set()
        call(ROOT, "git", "archive", f"--output={old / 'all.tar'}", RELEASE)
        call(old, "tar", "--extract", "--file=all.tar")
        call(old, "make", ".venv/.messages", f"PYTHON={Path(sys.executable).resolve()}")
        for work, name, limit in (
            ("The default `train`", "train", 0.5),
            ("`make run`, after set-up", "up", 0.5),
        ):
            ours, five, policy = timed(ROOT, name)
            theirs, their_five, _ = timed(old, name)
            policies.add(policy)
            yield Row(
                work,
                f"{ours:.0f} s, {five:.1%} on the paper's five",
                f"`{RELEASE}`: {theirs:.0f} s, {their_five:.1%}",
                f"{ours / theirs:.2f}x the time",
                f"at most {limit:.2g}x",
                ours / theirs <= limit,
            )
    if len(policies) > 1:
        raise RuntimeError("`up` did not give the policy of `train`")
