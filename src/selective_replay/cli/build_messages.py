import sys


def build_messages() -> None:
    """After a pip install with the ROS wheels, build the messages that `up` needs."""
    from selective_replay.ros import building

    print(f"Building selective_replay_msgs into {sys.prefix}", file=sys.stderr)
    building.build_messages()
