"""Keeping DDS discovery on this host, unless a vehicle has a configuration of its own.

ROS's own range LOCALHOST probes only the first 32 participants, and Autoware has more.
"""

from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from selective_replay import SHARE

RANGE, OLD_SWITCH = "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY"
FAST_DDS = str(SHARE / "config" / "dds" / "fastdds.xml")
CYCLONE = str(SHARE / "config" / "dds" / "cyclonedds.xml")
PROFILES = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
"""Of Fast DDS 3, and of 2."""
CONFIGURATION = (
    *(*PROFILES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE"),
    *("CYCLONEDDS_URI", "ROS_STATIC_PEERS"),
)
FOUND_IN_WORKING_DIRECTORY = "DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml"
HINT = "discovery is kept to this host, which may hide it: see run.localhost_only"


def confine(environment: MutableMapping[str, str], onboard: bool) -> None:
    """Call it before rclpy is initialised."""
    if onboard and _has_own_configuration(environment):
        return
    for name in (*CONFIGURATION, OLD_SWITCH):
        environment.pop(name, None)
    environment.update(
        dict.fromkeys(_profile_variables(), FAST_DDS), CYCLONEDDS_URI=f"file://{CYCLONE}"
    )
    environment[RANGE] = "SYSTEM_DEFAULT"


def is_confined(environment: Mapping[str, str]) -> bool:
    ours = FAST_DDS in (environment.get(name) for name in PROFILES)
    return ours or environment.get(RANGE) == "LOCALHOST" or environment.get(OLD_SWITCH) == "1"


def _profile_variables() -> tuple[str, ...]:
    """From Kilted on, whose rclpy is version 9, the older one brings a warning."""
    with suppress(PackageNotFoundError):
        if int(version("rclpy").partition(".")[0]) >= 9:
            return PROFILES[:1]
    return PROFILES


def _has_own_configuration(environment: Mapping[str, str]) -> bool:
    """A sourced ROS 2 sets the range to SUBNET by itself, so that is no sign of a user's wish."""
    if environment.get(RANGE) in ("OFF", "SYSTEM_DEFAULT"):
        return True
    cyclone = "cyclone" in environment.get("RMW_IMPLEMENTATION", "")
    # A variable for the other DDS configures nothing.
    names = (name for name in CONFIGURATION if _is_read(name, cyclone))
    files = () if cyclone else FOUND_IN_WORKING_DIRECTORY
    return any(map(environment.get, names)) or any(Path(name).exists() for name in files)


def _is_read(name: str, cyclone: bool) -> bool:
    return name == "ROS_STATIC_PEERS" or name.startswith("CYCLONE") == cyclone
