import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from selective_replay.cli.options import Config, Folder, Json
from selective_replay.stop import StopRequest

memory = Typer(help="Look at memories, and join them.", no_args_is_help=True, rich_markup_mode=None)


@memory.command()
def info(folder: Folder, as_json: Json = False) -> None:
    """Check a run's memory, and show what it keeps."""
    from selective_replay.run.folder import RunFolder
    from selective_replay.training.merge import describe

    found = describe(RunFolder(folder))
    if as_json:
        print(json.dumps(found, indent=2))
        return
    actions = ", ".join(f"{rows:,} {name}" for name, rows in found["episodic_actions"].items())
    print(
        "Offered:   {offered:,} transitions, over {lives} run(s)\n"
        "FIFO:      {fifo:,} of {fifo_capacity:,}\n"
        "Long-term: {episodic:,} of {episodic_capacity:,}, chosen by {strategy}\n"
        "           {actions}; {episodic_derived:,} counterfactual\n"
        "RAM:       {bytes:,} bytes when full".format(**found, actions=actions)
    )
    if "unfinished_merge" in found:
        print("Its merge was stopped, so it has no policy yet: repeat `memory merge`")


@memory.command()
def merge(
    arguments: Annotated[
        list[str],
        Argument(metavar="DIR... [KEY=VALUE]...", help="Runs' folders, and changes of settings."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The new run's folder.")],
    updates: Annotated[
        int, Option(metavar="N", min=0, help="Updates to make on the joined memory.")
    ] = 2000,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Join the long-term stores of several runs, and train a policy on the result.

    The settings are the first run's, such as its memory.budget, unless they are changed.
    """
    stop = StopRequest()
    from selective_replay.run.folder import RunFolder
    from selective_replay.training import merge as fleet

    assignments = [each for each in arguments if "=" in each and not Path(each).is_dir()]
    folders = [RunFolder(Path(each)) for each in arguments if each not in assignments]
    settings = fleet.merge_settings(folders, config, assignments)
    if fleet.merge(folders, RunFolder(out), settings, updates, stop):
        info(out, as_json)
    else:
        print(f"Stopped. The same command goes on from {out}.", file=sys.stderr)
