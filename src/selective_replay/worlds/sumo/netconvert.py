"""SUMO's programs, and the XML that they read."""

import subprocess
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import sumo

from selective_replay.errors import InputError


def sumo_program(name: str) -> str:
    return str(Path(sumo.SUMO_HOME) / "bin" / name)


def add(parent: Element, tag: str, attributes: dict[str, object]) -> Element:
    return SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})


def netconvert(folder: Path, *options: str) -> None:
    """Run it in `folder`. Name files relative to that, as SUMO splits paths at commas."""
    usual = "--offset.disable-normalization", "--xml-validation=never", "--no-warnings"
    # In a session of its own, so that Ctrl-C reaches only us.
    done = subprocess.run(
        [sumo_program("netconvert"), *options, *usual],
        cwd=folder,
        capture_output=True,
        timeout=600,
        start_new_session=True,
        errors="replace",
    )
    if done.returncode:
        raise InputError(f"netconvert cannot build it: {' '.join(done.stderr.split())[:300]}")
