import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from selective_replay.cli.options import Json


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Runs and experiments.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="By default report.html: in a lone DIR, or else here."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write one page for a folder, or one that compares several."""
    from selective_replay.cli.output import print_methods
    from selective_replay.evaluation.report.measures import summary_of
    from selective_replay.evaluation.report.page import page
    from selective_replay.evaluation.report.runs import read_folders
    from selective_replay.persistence.outputs import REPORT

    results = read_folders(folders)
    file = out or (folders[0] if len(folders) == 1 else Path()) / "report.html"
    if file.is_dir() or not (file.suffix or file.exists()):
        file /= "report.html"
    REPORT.write(file, page(results))
    print_methods(summary_of(results), as_json)
    print(f"The report is {file}", file=sys.stderr)
