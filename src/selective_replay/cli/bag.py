import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from selective_replay.cli.options import Assignments, Config, Json

bag = Typer(help="Look at recordings.", no_args_is_help=True, rich_markup_mode=None)


@bag.command()
def info(
    path: Annotated[Path, Argument(metavar="PATH", help="A bag, or a folder of bags.")],
    assignments: Assignments = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Show a bag's topics, what it has lost, and whether it can be trained from."""
    from selective_replay.datasets.rosbag2.finding import find_bags
    from selective_replay.datasets.rosbag2.info import describe, totals
    from selective_replay.run.display import ProgressBar, print_bags
    from selective_replay.settings.loading import load_settings

    settings = load_settings(config, assignments or ())
    bags, described = find_bags(path), []
    with closing(ProgressBar(len(bags), unit="bag", line_every=10, quiet=True)) as bar:
        for done, each in enumerate(bags):
            bar.show("reading", done)
            described.append(describe(each, settings, must_open=len(bags) == 1))
    if as_json:
        print(json.dumps(totals(described), indent=2))
    else:
        print_bags(described)
