"""The one error that bad input raises."""

import json
from collections.abc import Iterable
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


def missing_extra(module: str, extra: str) -> InputError:
    """Return the error that gives the command to install an extra, from where we came from."""
    from importlib.metadata import distributions

    records = (each.read_text("direct_url.json") for each in distributions(name="selective-replay"))
    origin = json.loads(next(filter(None, records), "{}"))
    if origin.get("dir_info", {}).get("editable") or "url" not in origin:
        return InputError(f"{module} is missing: in the clone, run pip install -e '.[{extra}]'")
    url = "git+" * ("vcs_info" in origin) + origin["url"]
    return InputError(f"{module} is missing: run pip install 'selective-replay[{extra}] @ {url}'")
