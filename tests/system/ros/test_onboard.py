"""The whole onboard graph, with SUMO as its vehicle. The full set of faults is a benchmark."""

import json

import pytest

from selective_replay.perception.messages import kinds_named
from selective_replay.ros import topics
from selective_replay_msgs import msg, srv

from studies import faults, kills
from studies.rigs.onboard_graph import Onboard, stop
from tests import ROOT
from tests.support.helpers import SHORT_RUN, call, call_json

pytestmark = pytest.mark.timeout(600)  # The first one builds the object messages.


@pytest.mark.parametrize("part", [faults.policies, faults.clock, faults.intruder])
def test_a_fault_is_named_and_survived(part):
    found = list(part())
    assert found
    assert [fault for fault in found if not (fault.named and fault.recovered)] == []


def test_kills_leave_state_that_opens_and_a_run_that_ends(tmp_path):
    tally = kills.kill_nodes(tmp_path, 6, *SHORT_RUN, "curriculum.episodes=100", gap=0.2)
    assert (tally.victims.total(), tally.damaged_files) == (6, 0)
    assert tally.summary["episodes"] == 200


@pytest.mark.parametrize("kind", ["derived_object", "vision"])
def test_shadow_mode_learns_from_each_kind_of_objects_and_commands_nothing(tmp_path, kind):
    with Onboard(tmp_path) as graph:
        graph.boot(*faults.SHADOW, f"vehicle.objects_type={kind}")
        outcome = graph.newest(topics.OUTCOME)
        graph.drive("person", "left", *faults.FASTER, "--kind", kinds_named(kind)[0])
        graph.until(lambda: outcome and outcome[0].result == msg.Outcome.SUCCESS)
        assert (outcome[0].action, outcome[0].chosen_by) == (0, msg.Outcome.BY_PERSON)
        graph.until(lambda: graph.value("replay_memory", "transitions"))
        assert graph.node.count_publishers("command") == 0
    assert call_json("memory", "info", tmp_path)["episodic_derived"] > 0


def test_what_a_killed_memory_had_not_saved_is_sent_again():
    with faults.driving("run.save_every=600") as graph:
        graph.until(lambda: graph.value("replay_memory", "transitions"))
        graph.endings()
        graph.wait(2)
        offered = graph.value("replay_memory", "transitions")
        graph.processes()["replay_memory"].kill()
        graph.until(lambda: graph.value("replay_memory", "repeated_messages"))
        assert graph.value("replay_memory", "transitions") == offered


def test_active_mode_crosses_while_the_learning_nodes_die_and_the_gate_takes_orders(tmp_path):
    earlier = json.loads((ROOT / "base" / "summary.json").read_text())
    # In the dense traffic of `right`, one gap that is missed under load can cost half a minute.
    (task := tmp_path / "quiet.yaml").write_text("manoeuvre: right\ntraffic: {rate: 0.05}")
    with Onboard(tmp_path / "car") as graph:
        graph.boot("active")
        assert graph.value("driver", "policy_version") == earlier["policy_version"]
        graph.drive("commands", task, "--crossings", 2)
        killed = [graph.processes()[name] for name in ("replay_memory", "learner", "gate")]
        for process in killed:
            process.kill()
        graph.until(lambda: graph.vehicle.poll() is not None, 120)
        # It must set off both times. How that ends depends on the load: the soak measures it.
        assert [each in ("success", "collision") for each in graph.endings()] == [True] * 2
        graph.until(lambda: graph.value("replay_memory", "transitions") > earlier["transitions"])
        assert len(graph.processes()) == 5

        assert graph.call(srv.Pin, "pin", pinned=True).error == ""
        assert "no policy 9999 is kept" in graph.call(srv.Rollback, "rollback", version=9999).error
        assert "ros2 service call" in call("policy", "unpin", tmp_path / "car").stderr
        assert stop(graph.supervisor) == 0
    assert call_json("policy", "list", tmp_path / "car")["pinned"]
