"""One sqlite3 file of any schema: read by SQL while that works, and otherwise page by page."""

import sqlite3
from collections.abc import Container, Generator
from contextlib import closing, suppress
from pathlib import Path

from selective_replay.datasets.rosbag2.contents import BagTopic, Contents, Message
from selective_replay.datasets.rosbag2.sqlite_pages import Pages

MAGIC = b"SQLite format 3\0"


def index(path: Path) -> Contents:
    contents = Contents()
    with closing(_connect_if_whole(path)) as database:
        topics = _topics(database)
        for topic in topics.values():
            contents.add(topic, 0)
        # Counted here, as GROUP BY would sort every row in a temporary file.
        for (number,) in database.execute("SELECT topic_id FROM messages"):
            contents.counts[topics[number]] += 1
        if contents.messages:
            ends = (f"(SELECT {end}(timestamp) FROM messages)" for end in ("min", "max"))
            contents.cover(*database.execute(f"SELECT {', '.join(ends)}").fetchone())
    return contents


def read(path: Path, names: Container[str]) -> Generator[Message, None, None]:
    with closing(_connect_if_whole(path)) as database:
        topics = {key: each for key, each in _topics(database).items() if each.name in names}
        query = (
            "SELECT topic_id, timestamp, data FROM messages "
            f"WHERE topic_id IN ({','.join('?' * len(topics))}) ORDER BY timestamp, id"
        )
        for number, time, data in database.execute(query, list(topics)):
            yield topics[number], time, data


def salvage(path: Path, seen: Contents, losses: list[str]) -> Generator[Message, None, None]:
    """Yield every row that lies on whole pages, and add each topic that is met to `seen`."""
    topics: dict[int, BagTopic] = {}
    with suppress(sqlite3.Error), closing(_connect(path)) as database:
        # Makes SQLite put up with a file that is shorter than its header says. Nothing is written.
        database.execute("PRAGMA writable_schema = ON")
        _topics(database, topics)
    for topic in topics.values():
        seen.add(topic, 0)
    size, nameless = path.stat().st_size, 0
    with path.open("rb") as file:
        try:
            pages = Pages(file, size)
        except ValueError as error:
            losses.append(f"nothing of it can be read: {error}")
            return
        for number, time, data in pages.messages():
            if number in topics:
                yield topics[number], time, data
            else:
                nameless += 1
    if size < pages.stated_bytes:
        losses.append(f"it was cut off: its last {pages.stated_bytes - size:,} bytes are lost")
    else:
        losses.append("it is damaged or was never closed: only its whole pages are used")
    if nameless:
        losses.append(f"{nameless:,} messages are lost with the names of their topics")


def _connect(path: Path) -> sqlite3.Connection:
    # Immutable, so that SQLite takes no lock and leaves no file beside the bag.
    return sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)


def _connect_if_whole(path: Path) -> sqlite3.Connection:
    """SQLite would read a page that was cut in two as if it ended in zeros."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if Pages(file, size).stated_bytes != size:
            raise sqlite3.DatabaseError("the file's size is not the stated one")
    return _connect(path)


def _topics(
    database: sqlite3.Connection, into: dict[int, BagTopic] | None = None
) -> dict[int, BagTopic]:
    topics = {} if into is None else into
    definitions = {}
    with suppress(sqlite3.Error):  # The table came with Iron.
        query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
        definitions = dict(database.execute(query))
    for number, name, kind in database.execute("SELECT id, name, type FROM topics"):
        topics[number] = BagTopic(str(name), str(kind), str(definitions.get(kind, "")))
    return topics
