import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from selective_replay.cli.options import Json

maps = Typer(help="Look at Lanelet2 maps.", no_args_is_help=True, rich_markup_mode=None)


@maps.command()
def info(
    path: Annotated[Path, Argument(metavar="MAP", help="A Lanelet2 file, or Autoware's folder.")],
    as_json: Json = False,
) -> None:
    """List the places where a vehicle must give way without a signal."""
    from selective_replay.maps.road_map import read_map
    from selective_replay.run.display import print_rows

    found = read_map(path)
    lines = [each.describe() for each in found.yield_lines]
    if as_json:
        print(json.dumps({"lanelets": len(found.lanelets), "yield_lines": lines}, indent=2))
        return
    print(f"{found.path}: {len(found.lanelets):,} lanelets, {len(lines):,} place(s) to give way")
    rows = (
        [
            *(str(each[name]) for name in ("lanelet", "turn", "x", "y")),
            "drawn" if each["stop_line"] else "at the junction's edge",
            f"{each['length']} m",
        ]
        for each in lines
    )
    if lines:
        print_rows(["lanelet", "turn", "x", "y", "stop line", "across"], rows)
