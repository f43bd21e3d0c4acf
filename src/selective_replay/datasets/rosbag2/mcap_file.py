"""One MCAP file: read by its index while that works, and otherwise record by record."""

import struct
from collections.abc import Container, Generator, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.stream_reader import breakup_chunk
from rosbags.interfaces import Connection
from rosbags.rosbag2 import Reader

from selective_replay.datasets.rosbag2.contents import BagTopic, Contents, Message

MAGIC = b"\x89MCAP0\r\n"
MAX_CHUNK_BYTES = 512 * 2**20
_RECORD = struct.Struct("<BQ")


def index(path: Path) -> Contents:
    contents = Contents()
    with Reader(path) as reader:
        for connection in reader.connections:
            contents.add(_topic(connection), connection.msgcount)
        if reader.message_count:
            contents.cover(reader.start_time, reader.end_time - 1)
    return contents


def read(path: Path, names: Container[str]) -> Generator[Message, None, None]:
    """Yield messages in the order of time, and never unpack a chunk that holds none of them."""
    with path.open("rb") as file:
        summary = SeekingReader(file, record_size_limit=path.stat().st_size).get_summary()
    for chunk in summary.chunk_indexes if summary else ():
        _check_size(chunk.uncompressed_size)
    with Reader(path) as reader:
        wanted = [each for each in reader.connections if each.topic in names]
        topics = {each.id: _topic(each) for each in wanted}
        missing = sum(each.msgcount for each in wanted)
        if wanted:
            for connection, time, data in reader.messages(wanted):
                missing -= 1
                yield topics[connection.id], time, data
    if missing > 0:  # rosbags passes over chunks that were written without a message index.
        raise LookupError("the index does not reach every message")


def salvage(path: Path, seen: Contents, losses: list[str]) -> Generator[Message, None, None]:
    """Yield the messages of every whole chunk, and add each topic that is met to `seen`."""
    schemas: dict[int, records.Schema] = {}
    topics: dict[int, BagTopic] = {}
    nameless = 0
    with path.open("rb") as file:
        for record in _records(file, path.stat().st_size, losses):
            if isinstance(record, records.Message):
                if topic := topics.get(record.channel_id):
                    yield topic, record.log_time, record.data
                else:
                    nameless += 1
            elif isinstance(record, records.Schema):
                schemas[record.id] = record
            elif isinstance(record, records.Channel):
                schema = schemas.get(record.schema_id)
                described = (schema.name, schema.data.decode(errors="replace")) if schema else ("",)
                topics[record.id] = BagTopic(record.topic, *described)
                seen.add(topics[record.id], 0)
    if nameless:
        losses.append(f"{nameless:,} messages are lost with the names of their topics")


def _check_size(chunk_bytes: int) -> None:
    if chunk_bytes > MAX_CHUNK_BYTES:
        raise ValueError("a chunk is unpacked in RAM")


def _topic(connection: Connection) -> BagTopic:
    return BagTopic(connection.topic, connection.msgtype, connection.msgdef.data)


def _records(file: BinaryIO, size: int, losses: list[str]) -> Iterator[records.McapRecord]:
    # A damaged chunk may be the one that names the topics. An intact summary repeats them.
    with suppress(Exception):
        if summary := SeekingReader(file, record_size_limit=size).get_summary():
            yield from (*summary.schemas.values(), *summary.channels.values())
    whole, damaged = file.seek(min(len(MAGIC), size)), 0
    while whole + _RECORD.size <= size:
        opcode, length = _RECORD.unpack(file.read(_RECORD.size))
        end = whole + _RECORD.size + length
        # A file system may fill what it never got to write with zeros.
        if opcode in (0, Opcode.FOOTER) or end > size:
            whole = -1 if opcode == Opcode.FOOTER else whole
            break
        try:
            yield from _parse(file, opcode, length)
        except Exception:  # Each decompressor and parser has errors of its own.
            damaged += 1
        whole = file.seek(end)
    if damaged:
        losses.append(
            f"{damaged:,} of its chunks are damaged or past the limit of "
            f"{MAX_CHUNK_BYTES >> 20} MiB, and are left out"
        )
    if whole >= 0:
        losses.append(
            f"it was cut off: its last {size - whole:,} bytes are no whole chunk, "
            "and whatever was to follow is lost"
        )


def _parse(file: BinaryIO, opcode: int, length: int) -> list[records.McapRecord]:
    if opcode not in (Opcode.CHUNK, Opcode.MESSAGE, Opcode.SCHEMA, Opcode.CHANNEL):
        return []
    body = ReadDataStream(BytesIO(file.read(length)))
    if opcode == Opcode.CHUNK:
        chunk = records.Chunk.read(body)
        _check_size(chunk.uncompressed_size)
        return breakup_chunk(chunk, validate_crc=True)
    if opcode == Opcode.MESSAGE:
        return [records.Message.read(body, length)]
    return [records.Schema.read(body) if opcode == Opcode.SCHEMA else records.Channel.read(body)]
