import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from selective_replay.cli.options import Json, Map
from selective_replay.errors import InputError

maps = Typer(help="Look at Lanelet2 maps.", no_args_is_help=True, rich_markup_mode=None)


@maps.command()
def info(
    path: Map,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the map and its places, as PNG or SVG.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the places where a vehicle must give way without a signal."""
    from selective_replay.maps.road_map import read_map
    from selective_replay.run.display import print_rows

    if out:
        try:
            from selective_replay.maps.drawing import check_drawing, write_drawing
        except ImportError:  # A vehicle's install leaves it out.
            raise InputError("drawing a map needs Matplotlib: pip install matplotlib") from None
        check_drawing(out)
    found = read_map(path)
    lines = [each.describe() for each in found.yield_lines]
    if as_json:
        reason = {} if lines else {"reason": found.why_no_place()}
        print(
            json.dumps({"lanelets": len(found.lanelets), "yield_lines": lines} | reason, indent=2)
        )
    else:
        count = f"{len(found.lanelets):,} lanelets, {len(lines):,} place(s) to give way"
        print(f"{found.path}: {count}")
        if lines:
            print_rows(
                ["lanelet", "turn", "x", "y", "stop line", "across", "lanes"], map(_row, lines)
            )
        else:
            print(found.why_no_place())
    if out:
        write_drawing(found, out)
        print(f"The drawing is {out}", file=sys.stderr)


def _row(place: dict[str, Any]) -> list[str]:
    return [
        *(str(place[name]) for name in ("lanelet", "turn", "x", "y")),
        "stop sign" if place["stop_sign"] else "drawn" if place["stop_line"] else "none",
        f"{place['length']} m",
        str(place["lanes"] + place["crosswalks"]),
    ]
