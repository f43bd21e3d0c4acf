"""The commands that learn: in one process, or with the ROS 2 nodes."""

import json
import sys
from contextlib import closing
from typing import Annotated

from typer import Exit, Option

from selective_replay.cli.options import Assignments, Bags, Config, Json, Out
from selective_replay.errors import InputError
from selective_replay.stop import StopRequest


def train(
    assignments: Assignments = None,
    config: Config = None,
    bag: Bags = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Learn in one process, without ROS. Ctrl-C saves; run it again to go on."""
    stop = StopRequest()
    from selective_replay.cli.ignored import say_ignored
    from selective_replay.cli.output import print_ending
    from selective_replay.run.resuming import locate
    from selective_replay.settings.loading import given_values
    from selective_replay.training.preflight import preflight

    settings, folder = locate("train", given_values(config, assignments or (), bags=bag or ()), out)
    if settings.onboard:
        raise InputError("a vehicle needs the ROS nodes: use `up`, or leave vehicle.mode out")
    preflight(settings, folder)  # Before torch, so that a mistake is reported at once.
    if not settings.bag.paths:
        say_ignored(settings, settings.flat())
    if settings.bag.paths:
        from selective_replay.training.runs import RecordedRun

        with closing(RecordedRun(settings, folder)) as offline:
            for _ in offline.steps():
                if stop.made:
                    break
        summary = offline.feed.summary
    else:
        from selective_replay.training.runs import SimulatedRun

        with (
            closing(SimulatedRun(settings, folder)) as loop,
            closing(loop.coordinator.progress_bar()) as bar,
        ):
            for trial, progress in loop.trials():
                if stop.made:
                    break
                bar.show(trial.description, loop.coordinator.position(progress))
        summary = loop.coordinator.summary
    print_ending(summary, settings, folder, stop, as_json)


def up(
    assignments: Assignments = None,
    config: Config = None,
    bag: Bags = None,
    out: Out = None,
    use_sim_time: Annotated[bool, Option("--use-sim-time", help="Follow /clock.")] = False,
    as_json: Json = False,
) -> None:
    """Learn with the ROS 2 nodes. Ctrl-C saves; run it again to go on."""
    stop = StopRequest()
    from selective_replay.cli.ignored import say_ignored
    from selective_replay.cli.output import print_ending
    from selective_replay.ros.processes.supervisor import run_graph
    from selective_replay.run.resuming import locate
    from selective_replay.settings.loading import given_values
    from selective_replay.training.preflight import preflight

    settings, folder = locate("up", given_values(config, assignments or (), bags=bag or ()), out)
    preflight(settings, folder)
    if not (settings.onboard or settings.bag.paths):
        say_ignored(settings, settings.flat())
    failures = run_graph(settings, folder, stop, use_sim_time)
    if 2 in failures.values():  # The node has already named the mistake.
        raise Exit(2)
    for name, code in failures.items():
        print(f"error: {name} exited with {code}; the same command goes on", file=sys.stderr)
    if failures:
        raise Exit(1)
    finished = not stop.made and folder.summary.exists()
    summary = json.loads(folder.summary.read_bytes()) if finished else None
    print_ending(summary, settings, folder, stop, as_json)


def build_messages() -> None:
    """After a pip install with the ROS wheels, build the messages that `up` needs."""
    from selective_replay.ros.processes import building

    print(f"Building selective_replay_msgs into {sys.prefix}", file=sys.stderr)
    building.build_messages()
