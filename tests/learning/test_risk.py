import numpy as np
import pytest
import torch

from selective_replay import InputError
from selective_replay.agent.onnx_policy import OnnxPolicy, Prediction, policy_metadata
from selective_replay.crossing.actions import GO, SHORTEST_WAIT
from selective_replay.crossing.counterfactuals import packed
from selective_replay.evaluation.risk import calibration
from selective_replay.learning.dqn import DoubleDqn
from selective_replay.learning.export import Exporter
from selective_replay.learning.networks import q_network
from selective_replay.memory.fields import Batch
from selective_replay.settings.sections import LearnerSettings
from selective_replay.settings.spaces import driving_space

from studies.rigs.policies import constant_policy
from tests.support.helpers import agent_with, refusal, scene_with

SPACE = driving_space("objects")


def exported(network, space=SPACE):
    return OnnxPolicy(Exporter(network, space).model(policy_metadata(space, 1)))


def with_risk(risk):
    """Waiting costs so much that only `max_risk` holds it back."""
    network = q_network(SPACE, [4], 0.0)
    with torch.no_grad():
        for each in network.parameters():
            each.zero_()
        network.risk.bias += np.log(risk / (1 - risk) / SPACE.shape[0])
        network.values.bias[1:] = 5
    return exported(network)


def test_the_policy_file_gives_the_networks_risk_whatever_the_order_of_objects():
    torch.manual_seed(0)
    network, rows = q_network(SPACE, [16, 8], 0.3).eval(), torch.randn(7, *SPACE.shape)
    values, risk, *_ = exported(network).predict(rows.flip(1).numpy())
    np.testing.assert_allclose(values, network(rows).detach(), atol=1e-5)
    np.testing.assert_allclose(risk, network.judge(rows).log_odds.sigmoid().detach()[:, 0], 1e-5)
    assert risk.std() > 1e-3


@pytest.mark.parametrize("max_risk", [0.005, 0.02, 0.1])
def test_it_goes_only_under_the_risk_that_is_set(max_risk):
    for factor, action in ((0.9, GO), (1.1, SHORTEST_WAIT)):
        agent = agent_with(f"driver.max_risk={max_risk}", policy=with_risk(factor * max_risk))
        decision = agent.decide(scene_with())
        assert decision.action == action
        assert decision.risk == pytest.approx(factor * max_risk, rel=1e-4)


def test_a_limit_on_risk_is_refused_where_it_would_do_nothing():
    old = OnnxPolicy(constant_policy([1.0, 0, 0, 0, 0], encoder="path_time"))
    assert np.isnan(agent_with(policy=old).decide(scene_with()).risk)
    with pytest.raises(InputError, match=r"driver\.max_risk has no effect"):
        agent_with("driver.max_risk=0.001", policy=old)


def test_a_risk_that_would_have_no_effect_is_refused_before_a_run_begins(tmp_path):
    settings = "driver.encoder=path_time", "driver.max_risk=0.001"
    assert "has no effect" in refusal(tmp_path, "train", *settings, "--out", tmp_path / "run")


@pytest.mark.slow
def test_the_learned_risk_is_the_true_chance_whatever_the_rewards():
    """Success pays nothing here, so no reward's sign tells a crash."""
    rng, chances = np.random.default_rng(0), np.array([0.03, 0.2, 0.7])
    kinds = np.zeros((3, *SPACE.shape), np.float32)
    kinds[np.arange(3), 0, np.arange(3)] = 3
    torch.manual_seed(0)
    network = q_network(SPACE, [32], 0.0, crash_cost=50.0)
    dqn = DoubleDqn(network, SPACE, LearnerSettings(learning_rate=5e-3, weight_decay=0), seed=0)
    for _ in range(1500):
        kind = rng.integers(3, size=120)
        collided, zeros = rng.random(120) < chances[kind], np.zeros(120, np.float32)
        rows = {"observation": kinds[kind], "next_observation": kinds[kind], "collided": collided}
        rows |= {"action": np.zeros(120, np.int64), "discount": zeros, "derived": zeros}
        dqn.update(Batch(rows | {"reward": zeros - 0.25 - np.float32(50) * collided}))
    values, risk, *_ = exported(dqn.policy_network).predict(kinds)
    np.testing.assert_allclose(risk, chances, rtol=0.2)
    np.testing.assert_allclose(values[:, GO], -0.25 - 50 * risk, atol=0.05)


@pytest.mark.slow
def test_each_manoeuvres_risk_is_learned_from_its_known_outcomes_by_their_weights():
    """Crashes of `go` are drawn ten times too often, and unknown outcomes would all be crashes."""
    space, rng = driving_space("encounters"), np.random.default_rng(0)
    chances, seen = np.array([0.03, 0.2, 0.4, 0.1]), np.zeros((128, *space.shape), np.float32)
    torch.manual_seed(0)
    dqn = DoubleDqn(
        q_network(space, [32], 0.0), space, LearnerSettings(learning_rate=0.01, weight_decay=0), 0
    )
    for _ in range(800):
        known, collides = rng.random((128, 4)) < 0.7, rng.random((128, 4)) < chances * (10, 1, 1, 1)
        zeros, weight = np.zeros(128, np.float32), np.where(collides[:, 0], 0.1, 0.97 / 0.7)
        rows = {
            "observation": seen,
            "next_observation": np.empty((128, 0), np.float32),
            "weight": weight,
        }
        rows |= {
            "action": np.zeros(128, np.int64),
            "discount": zeros,
            "derived": zeros,
            "reward": zeros,
        }
        dqn.update(Batch(rows | {"alternatives": packed(known, collides | ~known)}))
    np.testing.assert_allclose(
        exported(dqn.policy_network, space).predict(seen[:1]).risks[0], chances, rtol=0.2
    )


@pytest.mark.parametrize(
    ("risks", "final", "manoeuvre"),
    [
        ((0.01, 0.5, 0.5, 0.0), False, "go"),
        ((0.09, 0.001, 0.0, 0.0), False, "advance"),
        ((0.09, 0.001, 0.0, 0.0), True, "brake"),
        ((0.09, 0.1, 0.0, 0.0), False, "brake"),
        ((0.9, 0.0, 0.0, 0.001), False, "brake"),
        ((0.1, 0.9, 0.9, 0.9), False, "go"),
        ((0.9, 0.9, 0.2, 0.6), False, "creep"),
        ((0.9, 0.9, 0.04, 0.05), False, "brake"),
    ],
)
def test_it_goes_on_while_that_is_safe_or_can_be_undone_and_otherwise_risks_least(
    risks, final, manoeuvre
):
    risks = np.array([risks])
    best = Prediction(np.zeros((1, 4)), risks[:, 0], risks).best_actions(0.02, final)
    assert driving_space("encounters").actions[best[0]] == manoeuvre


def test_calibration_sets_each_bins_mean_risk_beside_its_collisions():
    bins = calibration(np.array([0.001, 0.003, 0.4, 0.6, 0.5, 0.5]), np.array([0, 0, 1, 0, 0, 0]))
    assert [(e.moments, e.predicted, e.collided) for e in bins] == [(2, 0.002, 0), (4, 0.5, 0.25)]


@pytest.mark.parametrize(
    ("going", "advancing", "at_the_line", "under_way"),
    [
        (0.15, 0.0, "advance", "advance"),
        (0.15, 0.5, "brake", "advance"),
        (0.35, 0.0, "brake", "advance"),
        (0.35, 0.5, "brake", "brake"),
        (0.45, 0.0, "brake", "brake"),
    ],
)
def test_a_doubt_that_would_keep_it_at_the_line_does_not_end_a_crossing(
    going, advancing, at_the_line, under_way
):
    risks, names = np.array([[going, advancing, 0.5, 0.0]]), driving_space("encounters").actions
    prediction = Prediction(np.zeros((1, 4)), risks[:, 0], risks)
    chosen = [names[prediction.best_actions(0.02, under_way=each)[0]] for each in (False, True)]
    assert chosen == [at_the_line, under_way]
