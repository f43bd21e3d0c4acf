"""Writing a task file for a junction of a SUMO network."""

import tempfile
from pathlib import Path

import yaml

from selective_replay.errors import InputError
from selective_replay.sim.cutting import cut_out
from selective_replay.sim.junctions import Route
from selective_replay.sim.scenario import build_scenario
from selective_replay.sim.task_files import RealJunction, Traffic
from selective_replay.storage import write_output

# With one lane to watch, the usual rate would let a blind driver through too often.
RATE_OF_ONE_LANE = 0.35


def write_task(source: Path, route: Route, out: Path) -> Path:
    """Return the small network that is written beside it. No other file is written over."""
    if not out.suffix:
        raise InputError(f"a task file needs a suffix, to tell it from a name: use {out}.yaml")
    speed = min(40, max(5, *(stream.getFromLane().getSpeed() for stream in route.streams)))
    traffic = Traffic(speed_limit=speed, rate=0.2 if route.lanes > 1 else RATE_OF_ONE_LANE)
    network = out.with_suffix(".net.xml")
    task = RealJunction(
        network=Path(network.name), approach=route.approach, exit=route.exit, traffic=traffic
    )
    values = task.model_dump(mode="json")
    values = {key: values[key] for key in ("network", "approach", "exit", "traffic", "perception")}
    title = f"# Go {route.manoeuvre}, giving way to {route.lanes} lane(s).\n"
    with tempfile.TemporaryDirectory() as name:
        cut_out(source, route, speed, cut := Path(name) / "cut.xml")
        build_scenario(task.model_copy(update={"network": cut}), Path(name))  # Or fail now.
        text = title + yaml.safe_dump(values, sort_keys=False, allow_unicode=True)
        files = {network: cut.read_bytes(), out: text.encode()}
    for path, data in files.items():
        if path.is_file() and path.read_bytes() not in (data, b""):
            raise InputError(f"{path} exists: remove it, or use another --out")
    for path, data in files.items():
        write_output(path, data)
    return network
