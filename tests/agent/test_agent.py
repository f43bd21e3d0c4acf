import numpy as np
import pytest

from selective_replay import InputError
from selective_replay.agent.baselines import time_to_collision
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.crossing.actions import GO

from studies.rigs.policies import constant_policy
from tests.support.helpers import SHAPE, agent_with, scene_with

OBSERVATION = np.zeros(SHAPE, np.float32)


def test_without_a_policy_the_driver_never_goes():
    driver = agent_with("driver.exploration=0.5", policy=None)
    assert all(driver.decide(OBSERVATION, n, 0, explore=True).action != GO for n in range(200))


def test_exploration_has_its_rate_covers_all_actions_and_is_off_in_tests():
    driver = agent_with("driver.exploration=0.1", "driver.encoder=objects", policy=None)
    driver.swap(OnnxPolicy(constant_policy([0.0, 0, 1, 0, 0], encoder="objects")))
    actions = [driver.decide(OBSERVATION, n // 5, n % 5, explore=True).action for n in range(5000)]
    np.testing.assert_allclose(
        np.bincount(actions) / 5000, [0.02, 0.02, 0.92, 0.02, 0.02], atol=0.01
    )
    assert {driver.decide(OBSERVATION, n, 0, explore=False).action for n in range(200)} == {2}


def test_a_policy_for_another_encoder_is_refused():
    with pytest.raises(InputError, match="grid"):
        agent_with(policy=None).swap(OnnxPolicy(constant_policy([0.0] * 5, encoder="grid")))


@pytest.mark.parametrize(("car", "vetoed"), [((-40, 4, 20, 0), True), ((40, 4, 20, 0), False)])
def test_the_shield_vetoes_going_in_front_of_a_car(car, vetoed):
    driver, scene = agent_with("driver.shield=true"), scene_with(car)
    driver.swap(OnnxPolicy(constant_policy([1, 0, 0, 0, 0])))
    decision = driver.decide(scene)
    assert (decision.shielded, decision.action) == (vetoed, int(vetoed))


def test_the_ttc_rule_waits_for_what_is_slow_to_leave_its_path():
    assert time_to_collision(scene_with((0, 12, 0, 0)), gap=0).action != GO
    assert time_to_collision(scene_with((-5, 12, 2, 0)), gap=0).action != GO
    assert time_to_collision(scene_with((-5, 12, 20, 0)), gap=0).action == GO
