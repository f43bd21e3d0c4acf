"""The parameters on a ROS command line, for what must be known before a node exists."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from selective_replay.settings.documents import parse_yaml
from selective_replay.settings.loading import read_values
from selective_replay.settings.ros_parameters import NODE_NAMES, Values, own_values


def namespace_in(arguments: Sequence[str]) -> str:
    rules = (word for flag, word in pairwise(arguments) if flag in ("-r", "--remap"))
    return next((rule.partition(":=")[2] for rule in rules if rule.startswith("__ns:=")), "")


def values_in(arguments: Sequence[str]) -> Values:
    """Return the `own_values` of each `--params-file` and `-p`. The last one counts."""
    values: Values = {}
    for flag, word in pairwise(arguments):
        if flag == "--params-file":
            values |= read_values(Path(word), namespace=namespace_in(arguments))
        elif flag in ("-p", "--param"):
            target, _, text = word.partition(":=")
            node, _, name = target.rpartition(":")
            for own in own_values({name: text}) if node in ("", *NODE_NAMES) else ():
                values[own] = parse_yaml(text, f"the value of {name}") or ""
    return values
