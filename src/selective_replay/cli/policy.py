import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from selective_replay.cli.options import Folder, Json

if TYPE_CHECKING:
    from selective_replay.safety.gate import Gate

policy = Typer(help="See and steer the gate.", no_args_is_help=True, rich_markup_mode=None)


@policy.command("list")
def list_policies(folder: Folder, as_json: Json = False) -> None:
    """Show the kept policies and the latest verdicts."""
    from selective_replay.run.display import print_policies
    from selective_replay.run.folder import RunFolder
    from selective_replay.run.gate_control import describe_gate

    found = describe_gate(RunFolder(folder))
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        print_policies(found)


@policy.command()
def rollback(
    folder: Folder,
    to: Annotated[
        int,
        Option(metavar="VERSION", min=0, help="By default, the one before.", show_default=False),
    ] = 0,
    as_json: Json = False,
) -> None:
    """Put an earlier policy back into force, and pin it."""
    _steer(folder, lambda gate: gate.roll_back(to), "rollback", f"{{version: {to}}}", as_json)


@policy.command()
def pin(folder: Folder, as_json: Json = False) -> None:
    """Keep the policy in force, whatever is learned."""
    _steer(folder, lambda gate: gate.pin(True), "pin", "{pinned: true}", as_json)


@policy.command()
def unpin(folder: Folder, as_json: Json = False) -> None:
    """Let new policies come into force again."""
    _steer(folder, lambda gate: gate.pin(False), "pin", "{pinned: false}", as_json)


def _steer(
    folder: Path, order: "Callable[[Gate], None]", service: str, request: str, as_json: bool
) -> None:
    from selective_replay.run.folder import RunFolder
    from selective_replay.run.gate_control import steer_gate

    call = f"ros2 service call /{service} selective_replay_msgs/srv/{service.title()} '{request}'"
    steer_gate(RunFolder(folder), order, call)
    list_policies(folder, as_json)
