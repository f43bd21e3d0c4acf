import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from selective_replay.cli.options import Assignments, Config, Json
from selective_replay.errors import InputError

NAMES = "baselines, strategies, unbalanced, embedding, gridworld, mnist or cartpole."


def experiment(
    name: Annotated[str, Argument(metavar="NAME", help=NAMES)],
    assignments: Assignments = None,
    config: Config = None,
    quick: Annotated[bool, Option("--quick", help="A tiny version, to try things out.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder of the results. By default, in runs/.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare methods over seeds. Finished runs are kept, so the same command goes on."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run(name.lower(), assignments or [], config, quick, out, as_json)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from the finished runs.", file=sys.stderr)


def _run(
    name: str,
    assignments: list[str],
    config: Path | None,
    quick: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    from selective_replay.cli.output import print_methods
    from selective_replay.evaluation.report.exports import check_folder, export
    from selective_replay.experiments.experiment import run_experiment
    from selective_replay.experiments.protocol import load_protocol
    from selective_replay.run.folder import RunFolder
    from selective_replay.run.resuming import default_folder

    protocol = load_protocol(name, config, assignments, quick)
    changed = assignments or config or quick
    folder = RunFolder(
        out or (default_folder(name, protocol.settings) if changed else Path("runs", name))
    )
    if folder.holds_state():
        raise InputError(f"{folder.root} holds a run, not an experiment: use another folder")
    check_folder(folder.root)
    runs = protocol.settings.experiment.runs or (folder.root if out else Path("runs")) / "finished"
    folder.lock(folder.summary)
    try:
        summary = export(run_experiment(name, protocol, Path(runs).expanduser()), folder.root)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    print_methods(summary, as_json)
    print(f"The report is {folder.report}", file=sys.stderr)
