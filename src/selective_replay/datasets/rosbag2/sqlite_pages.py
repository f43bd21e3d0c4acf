"""Finding the rows of `messages` on the pages of a damaged SQLite file.

SQL loses whole leaves with the inner page that points to them, and inner pages are written late.
SQLite's `.recover` finds no more, and needs a shell that is built with `sqlite_dbpage`.
The layout is that of https://www.sqlite.org/fileformat2.html.
"""

import struct
from array import array
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

HEADER_BYTES = 100
TABLE_LEAF = 13
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}
_DAMAGE = (IndexError, KeyError, ValueError, struct.error)


class Pages:
    def __init__(self, file: BinaryIO, size: int) -> None:
        """Raise `ValueError` if the file has no header."""
        self._file = file
        header = file.read(HEADER_BYTES)
        if len(header) < HEADER_BYTES:
            raise ValueError("the header is cut off")
        page_bytes = int.from_bytes(header[16:18], "big")
        self._page_bytes = 65536 if page_bytes == 1 else page_bytes
        if self._page_bytes < 512:
            raise ValueError("the header is damaged")
        self._usable = self._page_bytes - header[20]
        self._count = size // self._page_bytes
        self.stated_bytes = int.from_bytes(header[28:32], "big") * self._page_bytes

    def messages(self) -> Iterator[tuple[int, int, bytes]]:
        """Yield the topic's id, the time and the data of each whole row, in the order written."""
        first_rows, numbers = array("Q"), array("Q")
        for number in range(2, self._count + 1):
            page = self._page(number)
            with suppress(*_DAMAGE):
                if cells := _cells(page):
                    first_rows.append(_varint(page, _varint(page, cells[0])[1])[0] % 2**64)
                    numbers.append(number)
        for position in sorted(range(len(numbers)), key=first_rows.__getitem__):
            page = self._page(numbers[position])
            for cell in _cells(page):
                with suppress(*_DAMAGE):  # Cut off, or the row of another table.
                    yield _message(self._payload(page, cell))

    def _page(self, number: int) -> bytes:
        if not 1 <= number <= self._count:
            raise IndexError(number)
        self._file.seek((number - 1) * self._page_bytes)
        return self._file.read(self._page_bytes)

    def _payload(self, page: bytes, cell: int) -> bytes:
        size, at = _varint(page, cell)
        _, at = _varint(page, at)
        most, least = self._usable - 35, (self._usable - 12) * 32 // 255 - 23
        if size <= most:
            return page[at : at + size]
        local = least + (size - least) % (self._usable - 4)
        local = local if local <= most else least
        parts, link = [page[at : at + local]], page[at + local : at + local + 4]
        followed = set()
        for _ in range(local, size, self._usable - 4):
            if link in followed:
                raise ValueError("the overflow pages form a loop")
            followed.add(link)
            overflow = self._page(int.from_bytes(link, "big"))
            link = overflow[:4]
            parts.append(overflow[4 : self._usable])
        return b"".join(parts)[:size]


def _cells(page: bytes) -> tuple[int, ...]:
    if page[0] != TABLE_LEAF:
        return ()
    return struct.unpack_from(f">{int.from_bytes(page[3:5], 'big')}H", page, 8)


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Return the number, and where it ends."""
    value = 0
    for position in range(at, at + 8):
        value = value << 7 | data[position] & 0x7F
        if data[position] < 0x80:
            return value, position + 1
    return value << 8 | data[at + 8], at + 9


def _message(payload: bytes) -> tuple[int, int, bytes]:
    """Only `messages` has the columns: row id, integer, integer, blob."""
    body, at = _varint(payload, 0)
    kinds = []
    while at < body:
        kind, at = _varint(payload, at)
        kinds.append(kind)
    row_id, topic, time, blob = kinds
    integers = []
    for kind in (topic, time):
        raw, at = payload[at : at + _INTEGER_BYTES[kind]], at + _INTEGER_BYTES[kind]
        integers.append(int.from_bytes(raw, "big", signed=True) if raw else kind - 8)
    if row_id != 0 or blob != 12 + 2 * (len(payload) - at):
        raise ValueError("not a message")
    return integers[0], integers[1], payload[at:]
