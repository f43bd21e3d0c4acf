from contextlib import closing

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
    from selective_replay.cli.output import print_ending
    from selective_replay.settings.loading import given_values
    from selective_replay.training.preflight import preflight
    from selective_replay.training.resuming import locate

    settings, folder = locate("train", given_values(config, assignments or (), bags=bag or ()), out)
    if settings.onboard:
        raise InputError("a vehicle needs the ROS nodes: use `up`, or leave vehicle.mode out")
    preflight(settings, folder)  # Before torch, so that a mistake is reported at once.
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
