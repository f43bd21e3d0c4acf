"""Whole runs under SIGKILL, beside a calm one.

python -m studies.kills
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from selective_replay.learning.checkpoint import read_checkpoint
from selective_replay.persistence.disk import is_saved, look_at
from selective_replay.ros import topics
from selective_replay.ros.processes.graph import NODES
from selective_replay.run.folder import RunFolder
from selective_replay.run.lineage import open_memory
from selective_replay.settings.model import Settings

from studies.rigs.commands import TRIALS, summaries
from studies.rigs.onboard_graph import Watched
from studies.rigs.tables import print_table

RUN = TRIALS, "evaluation.interim_episodes=0"
DURING_START_UP = 0.2
"""The part of the kills that does not wait for the run to move again."""


@dataclass
class Tally:
    victims: Counter[str] = field(default_factory=Counter)
    lost_seconds: list[float] = field(default_factory=list)
    damaged_files: int = 0
    summary: dict = field(default_factory=dict)

    def finish(self, folder: RunFolder) -> "Tally":
        self.damaged_files = len(list(folder.root.rglob("*.damaged-*")))
        self.summary = json.loads(folder.summary.read_bytes())
        return self


def saved_rows(folder: RunFolder) -> int:
    """Open the state, which raises unless it passes its self-check."""
    if is_saved(folder.checkpoint):
        read = partial(read_checkpoint, batch_size=Settings().learner.batch_size)
        look_at(folder.checkpoint, read)
    # The copy before is made once the first save is whole.
    has_memory = any(folder.memory.parent.glob("*.previous.db"))
    return open_memory(folder)[0].offered if has_memory else 0


def kill_nodes(root: Path, kills: int, *settings: str, gap: float = 0.8) -> Tally:
    """The loss is the age of the first row that the memory node had announced and not saved."""
    rng, tally = np.random.default_rng(0), Tally()
    announced: list[tuple[float, int]] = []

    def on_status(status: topics.msg.MemoryStatus) -> None:
        while announced and announced[-1][1] > status.transitions:
            announced.pop()
        announced.append((time.monotonic(), status.transitions))

    with Watched(root) as graph:
        topic = topics.MEMORY_STATUS
        graph.node.create_subscription(topic.type, topic.name, on_status, topic.qos)
        graph.up(*settings, "run.respawn=true", log=subprocess.DEVNULL)
        while tally.victims.total() < kills and graph.supervisor.poll() is None:
            if rng.random() > DURING_START_UP:
                since = time.monotonic()
                graph.happens(lambda t=since: len(announced) > 2 and announced[-3][0] > t, 30)
            graph.wait(rng.uniform(0, gap))
            victim = str(rng.choice(NODES))
            if (process := graph.processes().get(victim)) is None:
                continue
            process.kill()
            killed_at = time.monotonic()
            tally.victims[victim] += 1
            saved = saved_rows(graph.folder)
            if victim == "replay_memory":
                first = next((at for at, rows in announced if rows > saved), killed_at)
                tally.lost_seconds.append(killed_at - first)
                announced.clear()
        graph.until(lambda: graph.supervisor.poll() is not None, 1800)
    saved_rows(graph.folder)
    return tally.finish(graph.folder)


def kill_train(root: Path, kills: int, *settings: str) -> Tally:
    """The loss is at most the time since the memory's file was last written."""
    rng, tally, folder = np.random.default_rng(0), Tally(), RunFolder(root)
    command = [sys.executable, "-m", "selective_replay", "train", *settings, "--out", root]

    def written_at() -> float:
        return folder.memory.stat().st_mtime if folder.memory.exists() else 0

    while tally.victims.total() < kills and not folder.summary.exists():
        began, waits = time.time(), rng.random() > DURING_START_UP
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            while waits and written_at() < began and time.time() < began + 60:
                time.sleep(0.02)
            time.sleep(rng.uniform(0, 1.2 if waits else 3))
            run.kill()
            killed_at = time.time()
        tally.victims["train"] += 1
        if written_at() > began:
            tally.lost_seconds.append(killed_at - written_at())
        saved_rows(folder)
    subprocess.run(command, capture_output=True, check=True, timeout=1800)
    return tally.finish(folder)


def cells(name: str, tally: Tally) -> list[object]:
    kills = ", ".join(f"{count} `{victim}`" for victim, count in sorted(tally.victims.items()))
    lost = f"{max(tally.lost_seconds):.2f} s" if tally.lost_seconds else ""
    figures = (tally.summary[key] for key in ("episodes", "mean_success", "worst_success"))
    return [name, kills or "none", tally.damaged_files, lost, *figures]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        runs = {
            "Calm": lambda: Tally(summary=summaries([["train", *RUN, "--out", root / "calm"]])[0]),
            "`up`": lambda: kill_nodes(root / "up", 160, *RUN),
            "`train`": lambda: kill_train(root / "train", 40, *RUN),
        }
        header = "Run", "Kills", "Damaged files", "Most lost", "Episodes", "Mean", "Worst task"
        print_table(header, (cells(name, run()) for name, run in runs.items()))
