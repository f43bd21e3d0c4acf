"""Running `selective-replay` many times, and averaging what it reports."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import Any

SEEDS = (0, 1, 2)  # Defaults were tuned on seeds from 100 up.
JOBS = int(os.environ.get("JOBS", 2))
TRIALS = "evaluation.episodes=500"
NO_TESTS = "evaluation.episodes=1", "evaluation.interim_episodes=0", "run.report=false"
PAPER = "memory.strategy=distribution"

Summary = dict[str, Any]


def summaries(commands: Iterable[list[object]]) -> list[Summary]:
    def run(arguments: list[object]) -> Summary:
        command = [sys.executable, "-m", "selective_replay", *map(str, arguments), "--json"]
        return json.loads(subprocess.check_output(command, timeout=3600))

    with ThreadPoolExecutor(JOBS) as pool:
        return list(pool.map(run, commands))


def per_task(runs: list[Summary], rate: str) -> dict[str, float]:
    return {task: fmean(run["tasks"][task][rate] for run in runs) for task in runs[0]["tasks"]}


def overall(runs: list[Summary]) -> list[float]:
    return [fmean(per_task(runs, rate).values()) for rate in ("success", "collision", "timeout")]
