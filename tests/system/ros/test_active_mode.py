"""What keeps a vehicle's graph to a trained policy, and to its own run."""

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from selective_replay.ros import topics
from selective_replay.ros.conversions import policy_message
from selective_replay_msgs import srv

from studies.rigs.onboard_graph import Onboard, stop
from studies.rigs.policies import constant_policy
from tests import ROOT
from tests.support.helpers import SHORT_RUN, call, call_json

ACTIVE = "vehicle.mode=active", "vehicle.request_topic=/at_junction"
UNTRAINED = *ACTIVE, "init_from=none"

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    call_json("train", *SHORT_RUN, "--out", folder := tmp_path_factory.mktemp("trained"))
    return folder


def test_active_mode_refuses_to_start_without_a_request_or_a_trained_policy(tmp_path, trained):
    untrained = tmp_path / "untrained"
    call_json(
        "train", *SHORT_RUN, "curriculum.episodes=1", "learner.warm_up=1e4", "--out", untrained
    )
    for settings, cause in (
        (["vehicle.mode=active", f"init_from={trained}"], "vehicle.request_topic"),
        (UNTRAINED, "trained policy"),
        ([*ACTIVE, f"init_from={untrained}"], "trained policy"),
        ([*UNTRAINED, "gate.enabled=false"], "trained policy"),
    ):
        done = call("up", *settings, "--out", tmp_path / "car")
        assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (2, 1, True)
        assert not (tmp_path / "car").exists()


@pytest.mark.parametrize(
    ("node", "settings", "cause"),
    [
        ("vehicle_adapter", ["vehicle.mode=active"], "vehicle.request_topic"),
        ("gate", UNTRAINED, "trained policy"),
        ("learner", [*UNTRAINED, "gate.enabled=false"], "trained policy"),
    ],
)
def test_a_node_that_is_started_alone_refuses_too(graph, node, settings, cause):
    assert graph.start(node, *settings).wait(60) == 2
    assert cause in graph.log(node).read_text()


def test_a_second_run_changes_neither_the_policy_nor_the_memory_and_a_shutdown_ends_all(
    tmp_path, trained
):
    with Onboard(tmp_path / "car") as graph:
        graph.boot("active", f"init_from={trained}")
        version = graph.call(srv.Pin, "pin", pinned=True).version
        offered = graph.value("replay_memory", "transitions")
        graph.publisher(topics.POLICY).publish(policy_message(constant_policy([1.0] * 5, 99), 99))
        graph.until(lambda: graph.says("driver", "not from the gate"))

        # With a gate it keeps to itself, and while it warms up it asks neither memory for batches.
        apart = (
            "gate.enabled=true",
            "learner.warm_up=1e6",
            "curriculum.episodes=1e4",
            "sim.timeout=2",
        )
        other = "-m", "selective_replay", "up", *SHORT_RUN, *apart
        rows = graph.newest(topics.TRANSITIONS)
        second = graph.child(*other, "--out", tmp_path / "other")
        graph.until(lambda: rows and rows[0].sequence > 20, 120)
        stop(second)
        graph.wait(2.5)  # Its nodes have the same names in the diagnostics.
        assert graph.value("driver", "policy_version") == version
        assert graph.value("driver", "decisions") == 0
        assert graph.value("replay_memory", "transitions") == offered > 0
        assert graph.says("replay_memory", "from a run with another `out`")

        nodes, shutdown = graph.processes().values(), Transition(label="shutdown")
        assert graph.call(ChangeState, "vehicle_adapter/change_state", transition=shutdown).success
        assert graph.supervisor.wait(90) == 0
        assert not any(each.is_running() for each in nodes)
    assert call_json("memory", "info", tmp_path / "car")["offered"] == offered


def test_the_systemd_unit_stops_every_node_and_restarts_only_a_failure():
    unit = (ROOT / "deploy" / "selective-replay.service").read_text().split()
    assert {"KillMode=control-group", "Restart=on-failure"} <= set(unit)
    (user,) = (word.removeprefix("User=") for word in unit if word.startswith("User="))
    assert unit[unit.index("enable-linger") + 1] == user  # Against RemoveIPC.
