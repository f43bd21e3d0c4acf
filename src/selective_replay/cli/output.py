"""The last words of a command."""

import json
import sys

from selective_replay.run.display import print_table
from selective_replay.run.folder import RunFolder
from selective_replay.run.scores import Summary


def print_summary(summary: Summary, as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        print_table(summary)


def print_ending(summary: Summary | None, folder: RunFolder, as_json: bool) -> None:
    if summary is None:
        print(f"Stopped. The same command goes on from {folder.root}.", file=sys.stderr)
    else:
        print_summary(summary, as_json)
        print(f"The policy is {folder.policy}", file=sys.stderr)
