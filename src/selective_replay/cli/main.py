import signal

import typer

from selective_replay.cli.bag import bag
from selective_replay.cli.evaluate import evaluate, report
from selective_replay.cli.experiment import experiment
from selective_replay.cli.map import maps
from selective_replay.cli.memory import memory
from selective_replay.cli.policy import policy
from selective_replay.cli.task import task
from selective_replay.cli.train import build_messages, train, up
from selective_replay.cli.watch import watch
from selective_replay.persistence.scratch import remove_abandoned


def _start() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    remove_abandoned()


app = typer.Typer(
    help="Keep learning when to cross intersections, in fixed memory, without forgetting.",
    callback=_start,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (up, train, evaluate, watch, experiment, report, build_messages):
    app.command()(command)
app.add_typer(bag, name="bag")
app.add_typer(maps, name="map")
app.add_typer(memory, name="memory")
app.add_typer(task, name="task")
app.add_typer(policy, name="policy")
