"""The nodes for a vehicle, with Autoware's topics. Give `map_path` and `init_from`.

It only advises unless `vehicle.mode:=active` is given. Any other setting may be given too.
"""

from pathlib import Path
from runpy import run_path

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    describe = run_path(str(Path(__file__).with_name("graph.py")))["describe"]
    return describe(
        __file__,
        map_path="Autoware's map folder, or a Lanelet2 file.",
        vehicle_model="As for Autoware: the vehicle whose size to take, such as sample_vehicle.",
    )
