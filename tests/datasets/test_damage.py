"""What a power cut leaves."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from mcap.reader import make_reader

from selective_replay.datasets.rosbag2 import writer

from tests.support.bags import (
    STORAGES,
    fingerprint,
    foreign_bag,
    only_bag,
    own_bag,
    payloads,
    texts,
)

MESSAGES = texts(150)
PAGE = 4096


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(writer, "CHUNK_BYTES", 4000)


def whole_file(folder, storage, messages=MESSAGES):
    return only_bag(own_bag(folder, messages, storage)).splits[0].path


def read_back(file, data):
    file.write_bytes(data)
    bag = only_bag(file.parent)
    return payloads(bag), bag.losses


def chunks_of(file):
    with file.open("rb") as stream:
        return make_reader(stream).get_summary().chunk_indexes


@pytest.mark.parametrize("padding", [0, 5000], ids=["short", "zero_filled"])
def test_a_cut_mcap_gives_every_whole_chunk(tmp_path, padding):
    file = whole_file(tmp_path, "mcap")
    data = file.read_bytes()
    # A message's time is its number, so a chunk's last time counts the messages so far.
    ends = {c.chunk_start_offset + c.chunk_length: c.message_end_time for c in chunks_of(file)}
    assert len(ends) > 10
    near_ends = (end + shift for end in ends for shift in (-20, 0, 1))
    for cut in (*range(8, len(data) - 40, 211), *near_ends):
        read, losses = read_back(file, data[:cut] + bytes(padding))
        assert read == MESSAGES[: len(read)]
        assert len(read) >= max((n for end, n in ends.items() if end <= cut), default=0)
        assert losses
        assert only_bag(tmp_path).count().messages == len(read)


def test_a_damaged_chunk_costs_only_itself(tmp_path):
    file = whole_file(tmp_path, "mcap")
    data = file.read_bytes()
    for chunk in chunks_of(file):
        at = chunk.chunk_start_offset + chunk.chunk_length // 2
        read, losses = read_back(file, data[:at] + bytes(64) + data[at + 64 :])
        first, last = chunk.message_start_time, chunk.message_end_time
        assert read == MESSAGES[: first - 1] + MESSAGES[last:]
        assert "1 of its chunks are damaged" in losses[0]


@pytest.mark.parametrize("length", [300, 3000])
def test_a_cut_sqlite_file_gives_every_row_on_a_whole_page(tmp_path, length):
    messages = texts(150, length)
    file = whole_file(tmp_path, "sqlite3", messages)
    data = file.read_bytes()
    page_ends = [(data.rindex(each) // PAGE + 1) * PAGE for each in messages]
    for cut in np.linspace(0, len(data) - 1, 90).astype(int):
        read, losses = read_back(file, data[:cut])
        assert set(read) >= {m for m, end in zip(messages, page_ends, strict=True) if end <= cut}
        assert read == [each for each in messages if each in set(read)]
        assert losses
        assert only_bag(tmp_path).count().messages == len(read)


def test_rows_that_span_pages_are_whole_or_left_out(tmp_path):
    messages = texts(30, 20_000)
    file = whole_file(tmp_path, "sqlite3", messages)
    data, counts = file.read_bytes(), []
    for cut in np.linspace(0, len(data) - 1, 60).astype(int):
        read, _ = read_back(file, data[:cut])
        assert read == [each for each in messages if each in set(read)]
        counts.append(len(read))
    assert counts == sorted(counts)
    assert counts[-1] >= 28


def test_messages_in_a_write_ahead_log_are_read_and_the_bag_is_untouched(tmp_path):
    file = whole_file(tmp_path / "live", "sqlite3", MESSAGES[:100])
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        rows = enumerate(MESSAGES[100:], 101)
        database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, ?)", rows)
        left = shutil.copytree(file.parent, tmp_path / "left")
    before = fingerprint(left)
    assert payloads(only_bag(left)) == MESSAGES
    assert fingerprint(left) == before


@pytest.mark.parametrize("storage", STORAGES)
def test_a_cut_compressed_file_gives_its_beginning(tmp_path, storage):
    messages = texts(1200, 3000)
    file = only_bag(foreign_bag(tmp_path / "bag", messages, storage, "file")).splits[0].path
    data = file.read_bytes()
    read, losses = read_back(file, data[: len(data) * 3 // 4])
    assert len(read) > 500
    assert read == messages[: len(read)]
    assert "cut off" in losses[0]


@pytest.mark.parametrize("storage", STORAGES)
def test_scrambled_bytes_raise_nothing(tmp_path, storage):
    file, rng = whole_file(tmp_path, storage), np.random.default_rng(0)
    data, kept = np.frombuffer(file.read_bytes(), np.uint8), []
    for _ in range(100):
        scrambled = data.copy()
        scrambled[rng.integers(16, len(data), 4)] = rng.integers(256, size=4)
        file.write_bytes(scrambled)
        only_bag(tmp_path).count()
        kept.append(len(payloads(only_bag(tmp_path))))
    assert np.median(kept) > 90
