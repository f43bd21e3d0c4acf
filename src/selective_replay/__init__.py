"""Lifelong learning in fixed memory. The names below are the package's public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from selective_replay.registration import register_environment as _register_environment

if TYPE_CHECKING:
    from selective_replay.errors import InputError
    from selective_replay.memory.batch import Batch
    from selective_replay.memory.replay import ReplayMemory
    from selective_replay.memory.strategy import RankedStrategy

__all__ = ["Batch", "InputError", "RankedStrategy", "ReplayMemory"]
_MODULES = {
    "Batch": "memory.batch",
    "InputError": "errors",
    "RankedStrategy": "memory.strategy",
    "ReplayMemory": "memory.replay",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command can take charge of Ctrl-C before NumPy loads."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]


_register_environment()
