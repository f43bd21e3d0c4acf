import sqlite3
from contextlib import closing

import pytest
from rosbags.highlevel import AnyReader

from selective_replay import InputError
from selective_replay.datasets.rosbag2.codec import decode
from selective_replay.datasets.rosbag2.finding import find_bags

from tests.support.bags import (
    STORAGES,
    fingerprint,
    foreign_bag,
    only_bag,
    own_bag,
    payloads,
    texts,
)

MESSAGES = texts(120)


def decoded(bag):
    return [decode(topic, data).data for topic, _, data in bag.messages({"/chatter"})]


@pytest.mark.parametrize("version", [8, 9])
@pytest.mark.parametrize(
    ("storage", "compression"),
    [(s, c) for s in STORAGES for c in ("none", "file", "message")] + [("mcap", "storage")],
)
def test_every_storage_and_compression_reads_alike(tmp_path, storage, compression, version):
    expected = decoded(only_bag(own_bag(tmp_path / "plain", MESSAGES)))
    folder = foreign_bag(tmp_path / "bag", MESSAGES, storage, compression, version)
    before = fingerprint(folder)
    bag = only_bag(folder)
    assert (decoded(bag), bag.count().messages, bag.losses) == (expected, 120, [])
    assert fingerprint(folder) == before
    (folder / "metadata.yaml").unlink()
    (file,) = folder.iterdir()
    assert decoded(only_bag(folder)) == decoded(only_bag(file)) == expected


def test_humbles_schema_without_definitions_is_decoded(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db3")) as database, database:
        database.executescript(
            "CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format, qos);"
            "CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data);"
            "INSERT INTO topics VALUES (1, '/chatter', 'std_msgs/msg/String', 'cdr', '')"
        )
        database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, ?)", enumerate(MESSAGES))
    assert decoded(only_bag(tmp_path)) == decoded(only_bag(own_bag(tmp_path / "new", MESSAGES)))


@pytest.mark.parametrize("storage", STORAGES)
def test_our_splits_keep_their_order_and_open_in_rosbags(tmp_path, storage):
    folder = own_bag(tmp_path / "bag", MESSAGES[:11], storage, split_size=1)
    own_bag(folder, MESSAGES[11:], storage)
    with AnyReader([folder]) as reader:
        assert [bytes(data) for _, _, data in reader.messages()] == MESSAGES
        assert "string data" in reader.connections[0].msgdef.data
    assert len(only_bag(folder).splits) == 12
    assert payloads(only_bag(folder)) == MESSAGES
    (folder / "metadata.yaml").unlink()
    assert payloads(only_bag(folder)) == MESSAGES


@pytest.mark.parametrize("metadata", ["kept", "missing", "garbled"])
def test_a_missing_split_is_named_and_the_rest_is_read(tmp_path, metadata):
    folder = own_bag(tmp_path / "bag", MESSAGES[:4], split_size=1)
    (folder / "bag_2.mcap").unlink()
    if metadata == "missing":
        (folder / "metadata.yaml").unlink()
    elif metadata == "garbled":
        (folder / "metadata.yaml").write_bytes(b"\0\xff: [")
    bag = only_bag(folder)
    assert payloads(bag) == [*MESSAGES[:2], MESSAGES[3]]
    assert len(bag.losses) == 1
    assert "is missing" in bag.losses[0]


def test_a_folder_of_bags_is_read_by_name_with_numbers_in_order(tmp_path):
    names = ["a/drive_9", "a/drive_10", "b ?#%20ü/drive_1"]
    for name, data in zip(names, MESSAGES, strict=False):
        own_bag(tmp_path / name, [data], "sqlite3")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert [payloads(bag) for bag in find_bags(tmp_path)] == [[data] for data in MESSAGES[:3]]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("absent", "there is no"),
        ("old.bag", "ROS 1"),
        ("notes.txt", "is no bag"),
        ("text.mcap", "other bytes"),
        ("text.db3", "other bytes"),
    ],
)
def test_what_is_no_bag_is_named(tmp_path, name, words):
    if name != "absent":
        (tmp_path / name).write_text("Some words, and no recording.")
    with pytest.raises(InputError, match=words):
        only_bag(tmp_path / name).count()
