"""Telling Gymnasium of our environments without loading it, which would cost each node 5 MB."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def register_environment() -> None:
    """Register now if Gymnasium is loaded, and otherwise as soon as it is."""
    if sys.modules.get("gymnasium"):
        _register(sys.modules["gymnasium"])
    else:
        sys.meta_path.insert(0, _GymnasiumFinder())


def _register(gymnasium: ModuleType) -> None:
    gymnasium.register(
        "selective_replay/Intersection-v0", "selective_replay.sim.env:IntersectionEnv"
    )
    gymnasium.register(
        "selective_replay/FourRooms-v0",
        "selective_replay.sim.four_rooms:FourRoomsEnv",
        max_episode_steps=100,
    )


class _GymnasiumFinder:
    """wrapt has such a hook, but it loads asyncio and ssl, which weigh as much as Gymnasium."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != "gymnasium":
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (each.find_spec(name, path, target) for each in later)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register(module)

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec
