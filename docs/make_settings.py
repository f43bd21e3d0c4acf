"""Write docs/settings.md's tables from the settings model. With --check, fail if they are stale."""

import sys
from itertools import groupby
from pathlib import Path

from selective_replay.experiments.protocol import ExperimentSettings
from selective_replay.settings.documents import dotted_fields

PAGE = Path(__file__).with_name("settings.md")
MARKER = "<!-- Below here, written by docs/make_settings.py -->\n"


def shown(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(str, value))}]"
    return str(value).lower() or '""'


def tables() -> str:
    fields, defaults, lines = dotted_fields(ExperimentSettings), ExperimentSettings().flat(), []
    for group, members in groupby(defaults.items(), lambda item: item[0].split(".")[0]):
        lines += ["", f"## {group}", "", "| Setting | Default | Meaning |", "|---|---|---|"]
        lines += [f"| `{n}` | `{shown(value)}` | {fields[n].description} |" for n, value in members]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    current = PAGE.read_text()
    wanted = current.partition(MARKER)[0] + MARKER + tables()
    if "--check" not in sys.argv:
        PAGE.write_text(wanted)
    elif current != wanted:
        sys.exit("docs/settings.md is stale: run python docs/make_settings.py")
