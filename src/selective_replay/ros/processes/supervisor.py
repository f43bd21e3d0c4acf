"""Starting the nodes as processes and ending them together, for machines without `launch`."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock

from selective_replay.errors import InputError
from selective_replay.persistence.scratch import ScratchFolder
from selective_replay.ros.processes import graph
from selective_replay.ros.processes.building import check_ros
from selective_replay.ros.processes.main import PARENT_VARIABLE
from selective_replay.ros.processes.shared_memory import reclaim_segments
from selective_replay.run.folder import RunFolder
from selective_replay.settings.loading import parameter_file
from selective_replay.settings.model import Settings
from selective_replay.stop import STOP_SIGNALS, StopRequest

GRACE_SECONDS = 60


def run_graph(
    settings: Settings, folder: RunFolder, stop: StopRequest, use_sim_time: bool
) -> dict[str, int]:
    """Run until a node ends or a stop is asked for. Return the exit codes of nodes that failed."""
    check_ros()
    names = graph.nodes_for(settings)
    with ExitStack() as held:
        held.callback(reclaim_segments)
        parameters = Path(held.enter_context(ScratchFolder())) / "parameters.yaml"
        values = graph.node_parameters(settings, folder) | {"use_sim_time": use_sim_time}
        parameters.write_text(parameter_file(values), "utf-8")
        # A vehicle's nodes are on ROS's default domain, unless the variable says otherwise.
        domain = os.environ.get("ROS_DOMAIN_ID") or str(
            0 if settings.onboard else claim_domain(held)
        )
        print(f"Starting the nodes with ROS_DOMAIN_ID={domain}", file=sys.stderr)
        environment = {
            **os.environ,
            **graph.ENVIRONMENT,
            "ROS_DOMAIN_ID": domain,
            PARENT_VARIABLE: str(os.getpid()),
        }
        nodes: dict[str, subprocess.Popen[bytes]] = {}
        for name in names:
            nodes[name] = _start(name, parameters, environment)
            held.callback(lambda name=name: _end(nodes[name]))  # type: ignore[misc]
        while not stop.made:
            ended = {
                name: code for name, node in nodes.items() if (code := node.poll()) is not None
            }
            if not all(graph.starts_again(settings, code) for code in ended.values()):
                break
            time.sleep(graph.RESPAWN_SECONDS if ended else 0.1)
            for name, code in () if stop.made else ended.items():
                print(f"warning: {name} exited with {code}, and starts again", file=sys.stderr)
                nodes[name] = _start(name, parameters, environment)
    return {name: node.returncode for name, node in nodes.items() if node.returncode}


def claim_domain(held: ExitStack) -> int:
    """Return a DDS domain that no other run of ours is using, and hold it."""
    for domain in range(42, 100):
        lock = FileLock(Path(tempfile.gettempdir()) / f"selective_replay_domain_{domain}.lock")
        with suppress(OSError):  # Held by another run, or left by another user.
            held.enter_context(lock.acquire(blocking=False))
            return domain
    raise InputError("too many runs at once: set ROS_DOMAIN_ID yourself")


def _start(name: str, parameters: Path, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "selective_replay.ros", name]
    command += ["--ros-args", "--params-file", str(parameters)]
    # The bridge's table is not wanted: `up` prints its own, once the policy is on disk.
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, preexec_fn=_hold_signals
    )


def _hold_signals() -> None:
    """In the child, until it can handle them."""
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)


def _end(node: subprocess.Popen[bytes]) -> None:
    node.terminate()
    try:
        node.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        node.kill()
        node.wait()
