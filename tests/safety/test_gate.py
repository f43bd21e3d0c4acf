import numpy as np
import pytest
import torch

from selective_replay import InputError
from selective_replay.agent.onnx_policy import OnnxPolicy, policy_metadata
from selective_replay.crossing.actions import GO, Result
from selective_replay.crossing.counterfactuals import packed
from selective_replay.learning.export import Exporter
from selective_replay.learning.networks import q_network
from selective_replay.memory.transitions import Transitions
from selective_replay.persistence.disk import Disk
from selective_replay.run.folder import RunFolder
from selective_replay.run.gate_control import open_gate
from selective_replay.safety.held_out import is_held_out
from selective_replay.settings.loading import OBJECTS_PRESET, load_settings
from selective_replay.training.replay_service import ReplayService

from studies.rigs import policies
from tests.support.helpers import SHAPE, call, call_json

SETTINGS = load_settings(
    OBJECTS_PRESET,
    [
        "gate.enabled=true",
        "gate.share=0.5",
        "gate.tolerance=0.05",
        "gate.crash_weight=2",
        "memory.precision=float32",
    ],
)


def constant_policy(values, version, encoder="objects"):
    return policies.constant_policy(values, version, encoder)


def with_four_values():
    network = q_network(SETTINGS.space._replace(actions=SETTINGS.space.actions[:4]), [1], 0.0)
    return Exporter(network, SETTINGS.space).model(policy_metadata(SETTINGS.space, 9))


def goes(count=1000):
    """The first value of an observation is its danger, and going crashes above a half."""
    return Transitions.joined(
        Transitions.one(
            episode=row,
            observation=np.full(SHAPE, x),
            action=GO,
            reward=-1.1 if x > 0.5 else 0.9,
            next_observation=np.zeros(SHAPE),
            terminated=True,
            result=Result.COLLISION if x > 0.5 else Result.SUCCESS,
        )
        for row, x in enumerate(np.linspace(0, 1, count))
    )


def going_below(danger, version):
    """Waiting costs so much that the risk alone decides. It passes the limit at that danger."""
    network = q_network(SETTINGS.space, [1], 0.0)
    odds = SETTINGS.driver.max_risk / (1 - SETTINGS.driver.max_risk) / SHAPE[0]
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.zero_()
        network.body[0].weight[0, 0], network.risk.weight[0, 0], network.values.bias[1] = 1, 1, 5
        network.risk.bias[0] = np.log(odds) - danger
    return Exporter(network, SETTINGS.space).model(policy_metadata(SETTINGS.space, version))


def gate_in(root, settings=SETTINGS):
    folder = RunFolder(root)
    folder.gate.parent.mkdir(exist_ok=True)
    folder.adopt(settings, Disk())
    return open_gate(settings, folder, Disk())


def judge(gate, model):
    return gate.judge(lambda: OnnxPolicy(model))


@pytest.fixture
def gate(tmp_path):
    gate = gate_in(tmp_path)
    judge(gate, going_below(0.3, 1))
    gate.held_out.add(goes())
    assert judge(gate, going_below(0.5, 2))["verdict"] == "accepted"
    return gate


def test_what_the_gate_holds_out_never_reaches_the_memory(tmp_path, gate):
    replay = ReplayService(SETTINGS, tmp_path / "memory.db")
    replay.add("a", steps := goes())
    held = steps.observation[is_held_out(steps, SETTINGS.gate, SETTINGS.seed), 0]
    assert sum(gate.held_out.counts.values()) == len(held) == 1000 - replay.memory.offered > 400
    assert not np.isin(replay.memory.episodic.contents().observation[:, 0], held).any()


def test_going_into_crashes_weighs_more_than_waiting(gate):
    verdict = judge(gate, going_below(0.52, 3))
    assert (verdict["verdict"], verdict["timid"]) == ("refused", 0)
    assert verdict["reckless"] == pytest.approx(0.04, abs=0.015)
    assert judge(gate, going_below(0.48, 4))["verdict"] == "accepted"


@pytest.fixture
def usual_gate(tmp_path):
    """It has the default weight and tolerance, and a policy that takes a tenth of the crashes."""
    gate = gate_in(tmp_path, load_settings(OBJECTS_PRESET, ["gate.enabled=true", "gate.share=0.5"]))
    judge(gate, going_below(0.55, 2))
    gate.held_out.add(goes())
    return gate


def test_a_policy_that_never_goes_does_not_replace_one_that_sometimes_crashes(usual_gate):
    verdict = judge(usual_gate, constant_policy([0, 1, 0, 0, 0], 3))
    assert (verdict["verdict"], verdict["cost"]) == ("refused", 1)
    assert verdict["best_cost"] < 0.6


def test_a_policy_that_never_goes_does_not_replace_one_that_is_no_better(tmp_path):
    judge(gate := gate_in(tmp_path), constant_policy([0, 1, 0, 0, 0], 1))
    gate.held_out.add(goes())
    assert "hardly ever goes" in judge(gate, constant_policy([0, 2, 0, 0, 0], 2))["reason"]


def test_the_cost_tells_a_trained_policy_from_a_timid_or_a_worse_one(usual_gate):
    def verdict(danger, version):
        return judge(usual_gate, going_below(danger, version))["verdict"]

    assert verdict(0.1, 3) == verdict(0.57, 4) == "refused"
    assert verdict(0.5, 5) == "accepted"
    assert verdict(0.47, 6) == verdict(0.51, 7) == "refused"


def test_a_closed_loop_policy_is_judged_by_the_crashes_that_braking_avoids(tmp_path):
    settings = load_settings(None, ["gate.enabled=true", "gate.share=0.5"])
    judge(gate := gate_in(tmp_path, settings), constant_policy([1, 0, 0, 0], 1, "encounters"))

    def moments(collides):
        return Transitions.joined(
            Transitions.one(
                episode=row,
                observation=np.zeros(settings.space.shape),
                action=GO,
                reward=0,
                next_observation=np.zeros(0),
                terminated=True,
                result=Result.COLLISION if collides[GO] else Result.SUCCESS,
                alternatives=packed(np.ones((1, 4), bool), np.array([collides], bool))[0],
            )
            for row in range(40)
        )

    gate.held_out.add(moments([1, 1, 1, 1]))
    assert gate.held_out.counts == {"crashes": 0, "crossings": 0}
    gate.held_out.add(moments([1, 1, 1, 0]))
    gate.held_out.add(moments([0, 0, 0, 0]))
    assert "hardly ever" in judge(gate, constant_policy([0, 0, 0, 1], 2, "encounters"))["reason"]


def test_small_steps_down_do_not_add_up(gate):
    verdicts = [judge(gate, going_below(0.5 + 0.005 * n, 2 + n))["verdict"] for n in range(1, 20)]
    assert verdicts[0] == "accepted"
    assert set(verdicts[6:]) == {"refused"}


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (constant_policy([1, 0, 0, 0, 0], 9), "every remembered crash"),
        (constant_policy([0, 1, 0, 0, 0], 9), "hardly ever goes"),
        (constant_policy([np.nan] * 5, 9), "finite"),
        (with_four_values(), "one value for each action"),
        (constant_policy([0] * 5, 9, "grid"), "encoder"),
        (constant_policy([0] * 5, 9)[:900], "not an ONNX model"),
    ],
    ids=["go", "wait", "nan", "shape", "encoder", "cut"],
)
def test_a_bad_policy_is_refused_with_its_reason(gate, model, cause):
    assert cause in judge(gate, model)["reason"]
    assert gate.policy.version == 2


def test_without_evidence_the_policy_in_force_stays(tmp_path):
    judge(gate := gate_in(tmp_path), going_below(0.3, 1))
    assert "held out so far" in judge(gate, going_below(0.5, 2))["reason"]


def test_a_rollback_pins_and_outlives_a_restart(tmp_path, gate):
    gate.save()
    listed = call_json("policy", "rollback", tmp_path, "--to", 1)
    assert (listed["in_force"], listed["pinned"]) == (1, True)
    assert OnnxPolicy.read(tmp_path / "policy.onnx").version == 1
    gate = gate_in(tmp_path)
    assert "pinned" in judge(gate, going_below(0.5, 3))["reason"]
    with pytest.raises(InputError, match="kept versions are 1, 2"):
        gate.roll_back()
    gate.pin(False)
    assert judge(gate, going_below(0.5, 4))["verdict"] == "accepted"
    assert "rolled back" in call("policy", "list", tmp_path).stdout


def test_a_garbled_policy_on_the_shelf_gives_way_to_the_one_before(tmp_path, gate):
    gate.save()
    (tmp_path / "gate" / f"{gate.store.record.in_force}.onnx").write_bytes(b"garbled")
    assert gate_in(tmp_path).policy.version == 2  # From policy.onnx.
    (tmp_path / "policy.onnx").unlink()
    assert gate_in(tmp_path).policy.version == 1


def test_the_shelf_is_bounded(tmp_path, gate):
    for version in range(3, 40):
        judge(gate, going_below(0.5, version))
        gate.save()
    assert gate.policy.version == 39
    assert len(list((tmp_path / "gate").glob("*.onnx"))) <= SETTINGS.gate.keep + 2


def test_active_mode_does_not_roll_back_to_the_untrained_policy(tmp_path, gate):
    gate.save()
    folder, active = RunFolder(tmp_path), load_settings(OBJECTS_PRESET, ["vehicle.mode=active"])
    with pytest.raises(InputError, match="untrained"):
        open_gate(active, folder, Disk()).roll_back()
