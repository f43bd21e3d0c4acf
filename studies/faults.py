"""Faults and how the nodes recover from them, on the onboard graph with SUMO as its vehicle.

python -m studies.faults [policies] [clock] [files] [intruder] [rate] [disk]

`disk` mounts a small tmpfs in a namespace of its own, which needs `unshare -Urm`.
"""

import errno
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import ACTIONS
from selective_replay.persistence.storage import copy_before
from selective_replay.ros import topics
from selective_replay.ros.conversions import policy_message, transitions_message
from selective_replay.run.lineage import open_memory
from selective_replay.settings.spaces import MAX_POLICY_BYTES

from studies.rigs.onboard_graph import ONBOARD_NODES, Onboard, stop
from studies.rigs.policies import constant_policy
from studies.rigs.probe import MESSAGE_ROWS, random_episodes
from studies.rigs.tables import print_table

FASTER = "--speed", 3
# Unless they follow /clock, the nodes take a faster vehicle's scenes for ones from the future.
SHADOW = "shadow", "init_from=none", "driver.max_scene_age=0", "learner.warm_up=10"


class Fault(NamedTuple):
    name: str
    named: str
    """What the diagnostics said, or nothing."""
    recovered: bool

    def cells(self) -> tuple[str, ...]:
        return self.name, self.named or "**nothing**", "yes" if self.recovered else "**no**"


@contextmanager
def driving(*settings: str, root: Path | None = None, options: tuple = FASTER) -> Iterator[Onboard]:
    with tempfile.TemporaryDirectory() as name, Onboard(root or Path(name)) as graph:
        graph.boot(*SHADOW, *settings)
        graph.drive("person", "left", *options)
        yield graph


def named(graph: Onboard, node: str, words: str, field: str = "message") -> str:
    graph.happens(lambda: graph.says(node, words, field))
    return graph.says(node, words, field)


def saves_again(graph: Onboard) -> bool:
    if not graph.grows("replay_memory", "transitions"):
        return False
    offered = graph.value("replay_memory", "transitions")
    graph.wait(2)
    return open_memory(graph.folder)[0].offered >= offered and graph.grows("learner", "updates")


def policies() -> Iterator[Fault]:
    """The learner makes no candidates of its own here, so each verdict is on ours."""
    waits = [0.0, 1, 0, 0, 0]
    garbled = policy_message(constant_policy(waits, 102), 102)
    garbled.model[-200] ^= 1
    bad = {
        "cut": policy_message(constant_policy(waits, 101)[:2000], 101),
        "garbled": garbled,
        "NaN": policy_message(constant_policy([np.nan] * 5, 103), 103),
        "wrong-shape": policy_message(constant_policy(waits[:4], 104), 104),
        "oversized": policy_message(constant_policy(waits, 105).ljust(MAX_POLICY_BYTES + 1), 105),
        "always-go": policy_message(constant_policy([1.0, 0, 0, 0, 0], 106), 106),
    }
    with driving("learner.updates_per_transition=0", "gate.share=0.5") as graph:
        publisher = graph.publisher(topics.CANDIDATE)
        graph.until(lambda: min(graph.value("gate", n) for n in ("crashes", "crossings")) >= 5, 180)
        for name, message in bad.items():
            publisher.publish(message)
            said = named(graph, "gate", f"policy {message.version}", "last_refusal")
            decides = graph.grows("driver", "decisions")
            unchanged = graph.value("driver", "policy_version") == 1
            yield Fault(f"A policy that is {name}", said, decides and unchanged)


def clock() -> Iterator[Fault]:
    def decides() -> bool:
        decisions.clear()
        return graph.happens(lambda: decisions and decisions[0].q_values)

    following = "driver.max_scene_age=0.5", "--use-sim-time"
    with driving(*following, options=(*FASTER, "--silent")) as graph:
        decisions = graph.newest(topics.DECISION)
        for name, words in (("absent", "absent"), ("paused", "paused")):
            graph.tell_vehicle("silent")
            said = named(graph, "driver", words)
            graph.tell_vehicle("running")
            yield Fault(f"`/clock` is {name}", said, decides())
        graph.tell_vehicle("back")
        said = named(graph, "vehicle_adapter", "stepped back")
        yield Fault("`/clock` steps back", said, decides() and saves_again(graph))


def files() -> Iterator[Fault]:
    rng = np.random.default_rng(0)
    harms = {
        "cut": lambda data: data[: len(data) // 2],
        "garbled": lambda data: data[:100] + rng.bytes(len(data) - 100),
    }
    with driving() as graph:
        folder = graph.folder
        owners = {folder.memory: "replay_memory", folder.checkpoint: "learner", folder.gate: "gate"}
        for number, (name, harm) in enumerate(harms.items(), 1):
            graph.until(lambda: all(copy_before(file).exists() for file in owners), 180)
            stop(graph.supervisor)
            for file in owners:
                file.write_bytes(harm(file.read_bytes()))
            graph.boot(*SHADOW)
            kept = graph.value("replay_memory", "transitions") and graph.value("learner", "updates")
            recovered = bool(kept) and saves_again(graph)
            for file, node in owners.items():
                said = named(graph, node, f"{file.name}.damaged-{number}")
                yield Fault(f"`{file.name}` is {name}", said, recovered)


def intruder() -> Iterator[Fault]:
    with driving() as graph, Onboard(graph.folder.root) as second:
        second.boot(*SHADOW, wait=False)
        said = [named(second, node, "in use") for node in ONBOARD_NODES]
        unharmed = saves_again(graph)
        stop(graph.supervisor)
        took_over = second.happens(second.is_ready)
        yield Fault("A second graph on the folder", min(said), unharmed and took_over)


def rate() -> Iterator[Fault]:
    """First the vehicle's own messages, and then far more rows than any vehicle gives."""
    with driving(options=("--speed", 10)) as graph:
        said = named(graph, "vehicle_adapter", "Hz")
        graph.wait(10)
        graph.tell_vehicle("speed 1")
        calm = graph.happens(lambda: not graph.says("vehicle_adapter", "Hz"))
        yield Fault("Ten times the usual rate", said, calm and saves_again(graph))
        publisher, steps = graph.publisher(topics.TRANSITIONS), random_episodes(MESSAGE_ROWS, 0)
        for sequence in range(100):
            publisher.publish(transitions_message("flood", sequence, steps, len(ACTIONS)))
            graph.wait(0.02)
        said = named(graph, "learner", "skipped")
        calm = graph.happens(lambda: not graph.says("learner", "skipped"))
        yield Fault("A flood of transitions", said, calm and saves_again(graph))


def disk() -> Iterator[Fault]:
    def mount(*options: object) -> bool:
        command = ["mount", *map(str, options), root]
        return not subprocess.run(command, capture_output=True, timeout=10).returncode

    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        if not mount("-t", "tmpfs", "-o", "size=32m", "tmpfs"):
            raise RuntimeError("cannot mount a tmpfs")
        try:
            with driving(root=root / "run") as graph:
                graph.grows("learner", "updates")
                yield _full(graph, root / "ballast")
                graph.until(lambda: mount("-o", "remount,ro"))
                said = named(graph, "replay_memory", "cannot save")
                decides = graph.grows("driver", "decisions")
                stop(graph.supervisor)
                graph.boot(*SHADOW)
                decides &= graph.grows("driver", "decisions")
                mount("-o", "remount,rw")
                yield Fault("A read-only disk, also at boot", said, decides and saves_again(graph))
        finally:
            subprocess.run(["umount", root], check=True, timeout=10)


def _full(graph: Onboard, ballast: Path) -> Fault:
    try:
        ballast.write_bytes(bytes(64 * 2**20))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
    said = named(graph, "replay_memory", "cannot save")
    decides = graph.grows("driver", "decisions")
    ballast.unlink()
    return Fault("A full disk", said, decides and saves_again(graph))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (policies, clock, files, intruder, rate, disk)}
    names = sys.argv[1:] or list(parts)
    if "disk" in names and "OWN_MOUNTS" not in os.environ:
        command = ["unshare", "-Urm", sys.executable, "-m", "studies.faults", *names]
        os.execvpe(command[0], command, os.environ | {"OWN_MOUNTS": "1"})
    rows = (fault.cells() for name in names for fault in parts[name]())
    print_table(["Fault", "Diagnostics", "Recovers"], rows)
