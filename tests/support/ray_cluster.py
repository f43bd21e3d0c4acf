import os
import secrets
import socket
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.helpers import started, wait_until


@contextmanager
def ray_cluster(tmp_path):
    """Yield a client's environment. Afterwards, check that the cluster's workers had work."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Without this file, Ray asks the clouds' metadata services where it is, reports on or off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    ray = os.environ | {
        "HOME": str(tmp_path),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        "RES_OPTIONS": "attempts:0",  # It would also ask DNS for this host's name.
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps it on loopback.
    }
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block"]
    command += [f"--port={port}", "--node-ip-address=127.0.0.1", "--num-cpus=2"]
    command += [
        "--include-dashboard=false",
        "--disable-usage-stats",
        "--object-store-memory=100000000",
    ]
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short,  # For its sockets.
        started([*command, f"--temp-dir={short}"], log := tmp_path / "log", env=ray) as head,
    ):
        wait_until(lambda: "runtime started" in log.read_text() or head.poll() is not None, 120)
        assert head.poll() is None, log.read_text()
        yield ray | {"RAY_ADDRESS": f"127.0.0.1:{port}"}
        assert any("raylet" in each.name() for each in psutil.Process(head.pid).children())
        assert any("PoolActor" in f.read_text() for f in Path(short).glob("session_*/logs/worker*"))
