"""The memory and the learner, for a bag that is played onto the graph.

Without `bag`, they take what `ros2 bag play` sends, until Ctrl-C. With it, our own player waits
for the learner, and the graph ends by itself. Any setting may be given, such as `seed:=1`.
"""

from pathlib import Path
from runpy import run_path

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    describe = run_path(str(Path(__file__).with_name("graph.py")))["describe"]
    return describe(__file__, bag="A bag, or a folder of bags, for our own player.")
