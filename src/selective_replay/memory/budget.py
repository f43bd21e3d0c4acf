"""Turning a number of bytes into the sizes of the two stores."""

from selective_replay.errors import InputError

DEFAULT_FIFO = 100
DEFAULT_EPISODIC = 900
MAX_ROWS = 1_000_000_000


def parse_bytes(size: int | float | str) -> int:
    """Return the bytes in a size such as 1048576, "1e6", "64MiB" or "1.5 GB"."""
    # Imported here so that the memory alone loads quickly.
    from pydantic import ByteSize, TypeAdapter

    try:
        number = float(size)
    except ValueError:
        number = None
    try:
        return int(TypeAdapter(ByteSize).validate_python(size if number is None else int(number)))
    except (ValueError, OverflowError):
        raise InputError(f"'{size}' is not a size: write it like 64MiB or 1.5GB") from None


def sizes_from_counts(fifo: int | None, episodic: int | None) -> tuple[int, int]:
    fifo = DEFAULT_FIFO if fifo is None else fifo
    episodic = DEFAULT_EPISODIC if episodic is None else episodic
    if not 0 < fifo + episodic <= MAX_ROWS:
        raise InputError(f"fifo and episodic should together hold 1 to {MAX_ROWS:,} transitions")
    return fifo, episodic


def sizes_from_budget(
    budget: int,
    fifo: int | None,
    episodic: int | None,
    fifo_row: int,
    episodic_row: int,
    fixed: int,
) -> tuple[int, int]:
    """Keep the counts that were given, and let the other store take the bytes that remain.

    With no count given, a tenth of the transitions go to the FIFO.
    """
    room = budget - fixed
    if fifo is None and episodic is None:
        fifo = max(1, room // (fifo_row + 9 * episodic_row))
    if fifo is None:
        assert episodic is not None
        fifo = max(1, (room - episodic * episodic_row) // fifo_row)
    elif episodic is None:
        episodic = max(1, (room - fifo * fifo_row) // episodic_row)
    assert episodic is not None
    needed = fixed + fifo * fifo_row + episodic * episodic_row
    if needed > budget:
        raise InputError(
            f"a budget of {budget:,} bytes is too small: "
            f"{fifo:,} FIFO and {episodic:,} episodic transitions need {needed:,}"
        )
    return sizes_from_counts(fifo, episodic)
