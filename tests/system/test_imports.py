import os
import subprocess
import sys

import pytest

MAKE = "gymnasium.make('selective_replay/Intersection-v0').close()"


def run(code, **options):
    return subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60, **options)


@pytest.mark.parametrize(
    "imports",
    [
        "import gymnasium, selective_replay",
        "import selective_replay, gymnasium",
        "import selective_replay, importlib.util as u; u.find_spec('gymnasium'); import gymnasium",
    ],
)
def test_the_environment_is_registered_whichever_is_imported_first(imports):
    run(f"{imports}; {MAKE}")


@pytest.mark.parametrize("node", ["driver", "replay_memory"])
def test_the_small_nodes_start_without_heavy_libraries(node):
    loaded = run(f"import sys, selective_replay.ros.nodes.{node}; print(*sys.modules)").split()
    assert not {"torch", "libsumo", "onnxruntime", "rich"} & set(loaded)


def test_onnxruntime_is_told_to_send_no_usage_reports():
    code = """
import contextlib, os
from selective_replay.agent.onnx_policy import OnnxPolicy
with contextlib.suppress(ValueError):
    OnnxPolicy(b"")
print(os.environ["ORT_DISABLE_TELEMETRY"])
"""
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    assert run(code, env=environment).strip() == "1"
