"""The one error that bad input raises."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Input that cannot be used. The message names the cause, and nothing has been changed."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `known`, offering the nearest one."""
    known = list(known)
    # Also match on the last part, so that `strategy` finds `memory.strategy`.
    nearest = [each for each in known if each.endswith(f".{name}")]
    nearest += get_close_matches(name, known, n=1, cutoff=0.6 if len(known) <= 8 else 0.0)
    advice = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(known)}"
    return InputError(f"unknown {kind} '{name}': {advice}")


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Turn a failed import into the command that mends it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name} is missing: in a clone of selective_replay, run pip install '.[{name}]'"
        ) from None
