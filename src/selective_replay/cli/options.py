"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Assignments = Annotated[
    list[str] | None,
    Argument(metavar="[KEY=VALUE]...", help="Settings, such as memory.strategy=coverage."),
]
Bags = Annotated[
    list[Path] | None,
    Option(
        metavar="PATH",
        readable=False,
        help="Learn from a bag, or a folder of bags, instead of SUMO. May be repeated.",
    ),
]
Config = Annotated[
    Path | None, Option(metavar="FILE", help="A YAML file of settings. KEY=VALUE overrides it.")
]
Folder = Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="The run's folder. By default, one in runs/ for these settings."),
]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Policy = Annotated[
    str, Argument(metavar="POLICY", help="An ONNX file, a run, base, go, wait, random or ttc.")
]
Tasks = Annotated[
    list[str] | None,
    Option(
        metavar="NAME|PATH",
        help="A task or a folder of them; may be repeated. By default, all ten.",
    ),
]
Seed = Annotated[str | None, Option(metavar="S", help="Chooses the traffic.")]
Map = Annotated[
    Path, Argument(metavar="MAP", help="A Lanelet2 file, or a folder that holds the map.")
]
