import os

import pytest
from hypothesis import HealthCheck, settings

from selective_replay.worlds.sumo.world import SumoWorld

from studies.rigs.loopback import stay_on_this_host

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Some tests load onnxruntime themselves.
# Without a domain of the user's, each `up` claims one of its own.
os.environ.pop("ROS_DOMAIN_ID", None)
stay_on_this_host()

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def world():
    world = SumoWorld()
    yield world
    world.close()
