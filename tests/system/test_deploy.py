import re
import subprocess
import sys
from importlib.metadata import packages_distributions, requires

import pytest

from tests import ROOT

DEPLOY = ROOT / "deploy"
POLICY = ROOT / "tests" / "saved" / "format_1" / "policy.onnx"


def names(lines):
    return {found[0].lower() for line in lines if (found := re.match(r"\w[\w-]*", line))}


@pytest.mark.parametrize(
    ("files", "modules"),
    [
        (["driver"], "ros.processes.main ros.processes.graph ros.nodes.driver"),
        (
            ["driver", "onboard"],
            "ros.nodes.replay_memory ros.nodes.learner ros.nodes.gate "
            "ros.nodes.vehicle_adapter ros.processes.supervisor "
            "training.preflight training.trainer training.merge run.gate_control "
            "run.display run.resuming cli.main cli.output",
        ),
    ],
    ids=["driver", "onboard"],
)
def test_a_short_requirements_file_is_enough(files, modules):
    """Our other dependencies are made impossible to import."""
    listed = [(DEPLOY / f"requirements-{name}.txt").read_text() for name in files]
    core = names(line for line in requires("selective-replay") if "extra" not in line)
    absent = core - names("".join(listed).splitlines())
    blocked = [
        module
        for module, owners in packages_distributions().items()
        if absent & {owner.lower() for owner in owners}
    ]
    assert "libsumo" in blocked
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({blocked}))\n"
        + "".join(f"import selective_replay.{module}\n" for module in modules.split())
        + "from selective_replay.agent.onnx_policy import OnnxPolicy\n"
        + f"OnnxPolicy(open({str(POLICY)!r}, 'rb').read())"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
