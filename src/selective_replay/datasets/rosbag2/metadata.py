"""A bag's metadata.yaml. Reading needs none, so it only gives the order and saves time."""

from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import yaml

from selective_replay.datasets.rosbag2.contents import BagTopic, Contents
from selective_replay.persistence.storage import write_file
from selective_replay.settings.documents import parse_yaml

NAME = "metadata.yaml"
ROOT = "rosbag2_bagfile_information"
MAX_BYTES = 16 * 2**20
# Version 9 writes the QoS in a form that Humble refuses.
VERSION = 8


class Metadata(NamedTuple):
    files: list[str]
    contents: Contents


def read_metadata(folder: Path) -> Metadata | None:
    """Return None for a file that is missing or of no use."""
    try:
        with (folder / NAME).open("rb") as file:
            stated = parse_yaml(file.read(MAX_BYTES), NAME)[ROOT]
        contents = Contents()
        for each in stated["topics_with_message_count"]:
            topic = each["topic_metadata"]
            contents.add(BagTopic(topic["name"], topic["type"]), int(each["message_count"]))
        # Old versions put the folder in front, with either kind of slash.
        files = [PureWindowsPath(name).name for name in stated["relative_file_paths"]]
    except (OSError, KeyError, TypeError, ValueError):
        return None
    return Metadata(files, contents)


def write_metadata(
    folder: Path, storage: str, splits: Mapping[str, Contents], hashes: Mapping[str, str]
) -> None:
    whole = Contents()
    for contents in splits.values():
        whole.merge(contents)
    topics = [
        {
            "topic_metadata": {
                "name": topic.name,
                "type": topic.type,
                "serialization_format": "cdr",
                "offered_qos_profiles": "",
                "type_description_hash": hashes.get(topic.type, ""),
            },
            "message_count": count,
        }
        for topic, count in whole.counts.items()
    ]
    stated = {
        "version": VERSION,
        "storage_identifier": storage,
        **_extent(whole),
        "topics_with_message_count": topics,
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": list(splits),
        "files": [{"path": name, **_extent(contents)} for name, contents in splits.items()],
        "custom_data": None,
        "ros_distro": "",
    }
    write_file(folder / NAME, yaml.safe_dump({ROOT: stated}, sort_keys=False).encode())


def _extent(contents: Contents) -> dict[str, object]:
    first, last = contents.span or (0, 0)
    return {
        "duration": {"nanoseconds": last - first},
        "starting_time": {"nanoseconds_since_epoch": first},
        "message_count": contents.messages,
    }
