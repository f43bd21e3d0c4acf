"""A whole graph under `up`, seen from outside: its diagnostics, its processes and its vehicle."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil

from selective_replay.ros import topics
from selective_replay.run.folder import RunFolder
from selective_replay.settings.loading import AUTOWARE_PRESET

from studies.drive_bags import REQUEST_TOPIC, VEHICLE
from studies.rigs import foreign_messages
from studies.rigs.probe import Probe
from studies.rigs.town import Town

ONBOARD_NODES = ("replay_memory", "learner", "gate", "driver", "vehicle_adapter")
ROOT = Path(__file__).parents[2]


class Watched(Probe):
    def __init__(self, root: Path) -> None:
        super().__init__()
        self.folder = RunFolder(root)
        self.statuses: dict[str, dict[str, str]] = {}
        topic = topics.DIAGNOSTICS
        self.node.create_subscription(topic.type, topic.name, self._on_diagnostics, topic.qos)

    def child(self, *arguments: object, **options: Any) -> subprocess.Popen[bytes]:
        environment = os.environ | self.variables() | {"ROS_DOMAIN_ID": str(self._domain)}
        child = subprocess.Popen([sys.executable, *map(str, arguments)], env=environment, **options)
        self.callback(stop, child)
        return child

    def variables(self) -> dict[str, str]:
        return {}

    def up(self, *settings: object, log: IO[bytes] | None = None) -> None:
        arguments = "-m", "selective_replay", "up", *settings, "--out", self.folder.root
        self.supervisor = self.child(*arguments, stdout=subprocess.DEVNULL, stderr=log)
        self.statuses.clear()

    def processes(self) -> dict[str, psutil.Process]:
        """The nodes that are alive, by name."""
        found = {}
        for process in psutil.Process(self.supervisor.pid).children():
            with suppress(psutil.Error, IndexError):
                if (words := process.cmdline())[2] == "selective_replay.ros":
                    found[words[3]] = process
        return found

    def value(self, node: str, name: str) -> int:
        return int(self.statuses.get(node, {}).get(name, 0))

    def says(self, node: str, words: str, field: str = "message") -> str:
        """Return the part of a node's diagnostics that holds the words."""
        parts = self.statuses.get(node, {}).get(field, "").split("; ")
        found = next((part for part in parts if words in part), "")
        return found.replace(str(self.folder.root), "DIR")

    def happens(self, condition: Callable[[], object], seconds: float = 60) -> bool:
        with suppress(TimeoutError):
            self.until(condition, seconds)
            return True
        return False

    def grows(self, node: str, name: str) -> bool:
        before = self.value(node, name)
        return self.happens(lambda: self.value(node, name) > before)

    def call(self, kind: Any, name: str, **fields: object) -> Any:
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        reply = client.call_async(kind.Request(**fields))
        self.until(reply.done)
        return reply.result()

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > deadline, seconds + 60)

    def _on_diagnostics(self, array: Any) -> None:
        for status in array.status:
            values = {each.key: each.value for each in status.values}
            self.statuses[status.name.lstrip("/")] = values | {"message": status.message}


class Onboard(Watched):
    def variables(self) -> dict[str, str]:
        return foreign_messages.environment()

    def boot(self, mode: str, *settings: object, wait: bool = True) -> None:
        # Behind a person, it takes every stop for a junction and learns the person's launch.
        active = f"vehicle.request_topic={REQUEST_TOPIC}", "vehicle.go_speed=20"
        self.up(f"vehicle.mode={mode}", VEHICLE, *(active if mode == "active" else ()), *settings)
        if wait:
            self.until(self.is_ready, 120)

    def is_ready(self) -> bool:
        states = (self.statuses.get(name, {}).get("state") for name in ONBOARD_NODES)
        return all(state == "active" for state in states) and bool(
            self.value("driver", "policy_version")
        )

    def drive(self, *arguments: object) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.vehicle = self.child("-m", "studies.rigs.stand_in", *arguments, cwd=ROOT, **pipes)

    def tell_vehicle(self, line: str) -> None:
        self.vehicle.stdin.write(f"{line}\n".encode())
        self.vehicle.stdin.flush()

    def endings(self) -> list[str]:
        stop(self.vehicle)
        return self.vehicle.stdout.read().decode().split()


class Autoware(Onboard):
    """With autoware.launch.py's preset, and SUMO in Autoware's place."""

    def __init__(self, root: Path) -> None:
        super().__init__(root / "run")
        self._town, self._laps = root / "town", root / "laps.jsonl"

    def boot(self, mode: str, *settings: object, wait: bool = True) -> None:
        own = f"vehicle.mode={mode}", f"vehicle.map={Town(self._town).map}"
        self.up("--config", AUTOWARE_PRESET, *own, *settings)
        self.until(lambda: not wait or self.is_ready(), 120)

    def drive(self, driven_by: object, *options: object) -> None:
        arguments = "-m", "studies.rigs.autoware_town", driven_by, self._town, *options
        # A file can be watched during a long run, and never fills up as a pipe does.
        self._laps.parent.mkdir(parents=True, exist_ok=True)
        with self._laps.open("wb") as laps:
            self.vehicle = self.child(*arguments, cwd=ROOT, stdout=laps)

    def laps(self) -> list[dict[str, Any]]:
        if stop(self.vehicle):
            raise RuntimeError("the stand-in for Autoware failed")
        return list(map(json.loads, self._laps.read_text().splitlines()))


def stop(child: subprocess.Popen[bytes]) -> int:
    child.terminate()
    try:
        return child.wait(90)
    except subprocess.TimeoutExpired:
        child.kill()
        raise
