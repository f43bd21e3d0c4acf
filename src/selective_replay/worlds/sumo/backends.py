"""The two ways to run SUMO: inside this process, or as a child that TraCI talks to."""

import contextlib
import io
import os
import subprocess
from pathlib import Path
from typing import Any, ClassVar, Protocol

from selective_replay import SHARE
from selective_replay.errors import InputError, unknown
from selective_replay.worlds.sumo.netconvert import sumo_program


class Backend(Protocol):
    def load(self, arguments: list[str]) -> Any:
        """Start a new simulation, and return SUMO's API for it."""

    def displaced(self) -> bool:
        """Whether something else has replaced the simulation last loaded."""

    def close(self) -> None: ...


class _PathAliases:
    """Other names for the files whose paths SUMO would misread.

    SUMO splits a path at commas and expands `${NAME}` in it, and has no way to escape either. Such
    a file is named through an open descriptor of its folder, which a child can use too.
    """

    def __init__(self) -> None:
        self._descriptors: list[int] = []

    def applied_to(self, arguments: list[str]) -> list[str]:
        """The names hold until the next call."""
        self.close()
        return list(map(self._readable, arguments))

    def _readable(self, argument: str) -> str:
        option, _, value = argument.partition("=")
        if not (("," in value or "${" in value) and (file := Path(value)).is_file()):
            return argument
        if not (descriptors := Path("/proc/self/fd").resolve()).is_dir():
            raise InputError(f"SUMO cannot read {file}: its path may not hold ',' or '$'")
        self._descriptors.append(os.open(file.parent, os.O_RDONLY))
        return f"{option}={descriptors}/{self._descriptors[-1]}/{file.name}"

    def close(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())


class Libsumo:
    """Fast, but a process has only one simulation, which belongs to whoever loaded last."""

    _owner: ClassVar["Libsumo | None"] = None

    def __init__(self) -> None:
        self._aliases = _PathAliases()

    def load(self, arguments: list[str]) -> Any:
        import libsumo

        libsumo.load(self._aliases.applied_to(arguments))
        Libsumo._owner = self
        return libsumo

    def displaced(self) -> bool:
        return Libsumo._owner is not self

    def close(self) -> None:
        if not self.displaced():
            import libsumo

            libsumo.close()
            Libsumo._owner = None
        self._aliases.close()


class Traci:
    def __init__(self, program: str, options: tuple[str, ...] = ()) -> None:
        self._program = program
        self._options = options
        self._aliases = _PathAliases()
        self._process: subprocess.Popen[bytes] | None = None
        self._connection: Any = None

    def load(self, arguments: list[str]) -> Any:
        arguments = self._aliases.applied_to([*arguments, *self._options])
        if self._connection is None:
            self._start(arguments)
        else:
            self._connection.load(arguments)
        return self._connection

    def _start(self, arguments: list[str]) -> None:
        import traci
        from sumolib.miscutils import getFreeSocketPort

        port = getFreeSocketPort()
        command = [sumo_program(self._program), *arguments, f"--remote-port={port}"]
        # In a session of its own, so that Ctrl-C lets the episode finish.
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # TraCI prints every retry.
                self._connection = traci.connect(port, 600, "127.0.0.1", self._process, 0.05)
        except (traci.TraCIException, traci.FatalTraCIError) as error:
            self.close()
            raise InputError(
                f"{self._program} did not start ({error}): without a display, use libsumo or traci"
            ) from None

    def displaced(self) -> bool:
        return False

    def close(self) -> None:
        import traci

        if self._connection is not None:
            with contextlib.suppress(traci.FatalTraCIError, OSError):  # Its window was closed.
                self._connection.close(wait=False)
        if self._process is not None:
            self._process.kill()
            self._process.wait()
        self._connection = self._process = None
        self._aliases.close()


def open_backend(name: str) -> Backend:
    match name:
        case "libsumo":
            return Libsumo()
        case "traci":
            return Traci("sumo")
        case "gui":
            view = f"--gui-settings-file={SHARE / 'config' / 'sumo_view.xml'}"
            return Traci("sumo-gui", ("--start", "--quit-on-end", "--window-size=1100,750", view))
    raise unknown("backend", name, ("libsumo", "traci", "gui"))
