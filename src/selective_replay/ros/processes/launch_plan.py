"""The process that a launch file starts first: it checks the settings, and names the nodes.

`ros2 launch` may run under an interpreter that has none of our libraries. So launch/graph.py
writes `request.json` in a folder, and reads `plan.json` and `parameters.yaml` from it.
"""

import json
import signal
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ament_index_python import PackageNotFoundError, get_package_share_path

from selective_replay import SHARE
from selective_replay.errors import InputError
from selective_replay.ros.processes import graph
from selective_replay.ros.processes.arguments import namespace_in, values_in
from selective_replay.run.resuming import locate
from selective_replay.settings import loading
from selective_replay.settings.ros_parameters import Values, is_setting, settings_among
from selective_replay.training.preflight import preflight

LAUNCH_FILES = {
    # The name of its default folder, its default `params_file`, and its preset.
    "sim": ("launch", "sim.yaml", None),
    "replay": ("replay", "replay.yaml", loading.REPLAY_PRESET),
    "onboard": ("onboard", "small.yaml", loading.ONBOARD_PRESET),
    "autoware": ("onboard", "small.yaml", loading.AUTOWARE_PRESET),
}
TRUTHS = {"true": True, "1": True, "false": False, "0": False}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # It changes nothing, so Ctrl-C may just end it.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    folder = Path(sys.argv[1])
    try:
        plan, parameters = make_plan(**json.loads((folder / "request.json").read_bytes()))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(graph.MISTAKE)
    (folder / "parameters.yaml").write_text(loading.parameter_file(parameters), "utf-8")
    (folder / "plan.json").write_text(json.dumps(plan))


def make_plan(
    name: str, arguments: Mapping[str, str], command_line: Sequence[str] = sys.argv
) -> tuple[dict[str, Any], Values]:
    """`arguments` include a parent's, and the command line holds its global parameters."""
    command, usual_file, preset = LAUNCH_FILES[name]
    file, namespace = arguments.get("params_file"), namespace_in(command_line)
    own = loading.read_values(Path(file), namespace=namespace) if file else {}
    usual = {} if settings_among(own) else loading.read_values(SHARE / "config" / usual_file)
    values = usual | values_in(command_line) | own
    if name == "autoware":
        values = _with_autowares(values, arguments)
    assignments = [f"{key}={text}" for key, text in arguments.items() if is_setting(key)]
    bags = [Path(arguments["bag"])] if name == "replay" and arguments.get("bag") else []
    given = settings_among(values) | loading.given_values(None, assignments, bags=bags)

    out = arguments.get("out") or values.get("out")
    settings, folder = locate(command, given, Path(out) if out else None, preset)
    nodes = graph.nodes_for(settings, played=name == "replay")
    preflight(settings, folder)
    switches = {
        switch: _truth(switch, text)
        for switch in ("autostart", "use_sim_time")
        if (text := arguments.get(switch) or values.get(switch))
    }
    plan = {
        "nodes": nodes,
        "environment": graph.ENVIRONMENT,
        "respawn": settings.run.respawn and settings.onboard,
        "final_codes": graph.FINAL_CODES,
        "good_codes": [0, graph.UNSAVED] if settings.onboard else [0],
        "respawn_seconds": graph.RESPAWN_SECONDS,
    }
    return plan, graph.node_parameters(settings, folder) | switches


def _with_autowares(values: Values, arguments: Mapping[str, str]) -> Values:
    """Add what Autoware's own launch arguments say, where nothing else does."""
    if (model := arguments.get("vehicle_model")) and "wheel_base" not in values:
        try:
            share = get_package_share_path(f"{model}_description")
        except (PackageNotFoundError, ValueError):
            raise InputError(
                f"vehicle_model is {model}, but there is no package {model}_description: "
                "source Autoware's workspace"
            ) from None
        values = loading.read_values(share / "config" / "vehicle_info.param.yaml") | values
    if folder := arguments.get("map_path"):
        file = arguments.get("lanelet2_map_file") or "lanelet2_map.osm"
        values = {"vehicle.map": folder if Path(folder).is_file() else f"{folder}/{file}"} | values
    return values


def _truth(name: str, text: object) -> bool:
    if (word := str(text).strip().lower()) not in TRUTHS:
        raise InputError(f"{name}={word[:80]} should be true or false")
    return TRUTHS[word]
