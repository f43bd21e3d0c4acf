import numpy as np
import onnx
import pytest
import torch

from selective_replay import InputError
from selective_replay.agent.encoders import ENCODERS
from selective_replay.agent.onnx_policy import OnnxPolicy, policy_metadata
from selective_replay.learning.export import Exporter
from selective_replay.learning.networks import q_network
from selective_replay.settings.spaces import driving_space

from studies.rigs.policies import constant_policy


@pytest.mark.parametrize("encoder", ENCODERS)
def test_an_export_equals_torch_in_eval_mode_at_any_batch_size(encoder):
    space = driving_space(encoder)
    network = q_network(space, [32, 16], dropout=0.5).train()
    exporter = Exporter(network, space)
    next(network.parameters()).data *= 2  # It is traced once, and exported as it is at the time.
    policy = OnnxPolicy(exporter.model(policy_metadata(space, 7)))
    assert (policy.version, policy.space.encoder) == (7, encoder)
    for size in (1, 2, 64):
        x = torch.randn(size, *space.shape)
        expected = network.eval()(x).detach()
        np.testing.assert_allclose(policy.q_values(x.numpy()), expected, atol=1e-5)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_an_export_is_valid_self_contained_and_old_enough_for_onnxruntime_1_16(encoder):
    model = onnx.load_from_string(constant_policy([0.0] * 5, encoder=encoder))
    onnx.checker.check_model(model, full_check=True)
    assert model.ir_version <= 9
    assert [(each.domain, each.version <= 19) for each in model.opset_import] == [("", True)]
    assert not any(weight.external_data for weight in model.graph.initializer)


def with_metadata(**changes):
    model = onnx.load_from_string(constant_policy([0.0] * 5))
    metadata = policy_metadata(driving_space("path_time"), 1)
    metadata |= {f"selective_replay.{key}": value for key, value in changes.items()}
    onnx.helper.set_model_props(model, metadata if changes else {})
    return model.SerializeToString()


def with_too_few_actions():
    space = driving_space("path_time")
    network = q_network(space._replace(actions=space.actions[:3]), [4], 0.0)
    return Exporter(network, space).model(policy_metadata(space, 1))


BAD_POLICIES = {
    "empty": (b"", "not an ONNX model"),
    "text": (b"hello", "not an ONNX model"),
    "cut": (constant_policy([0.0] * 5)[:2000], "not an ONNX model"),
    "foreign": (with_metadata(), "not a selective_replay policy"),
    "newer": (with_metadata(format="2"), "format 2"),
    "encoder": (with_metadata(encoder='{"name": "path_time"}'), "do not know"),
    "actions": (with_metadata(actions="[]"), "do not know"),
    "shape": (
        with_metadata(
            encoder=policy_metadata(driving_space("grid"), 1)["selective_replay.encoder"]
        ),
        "run",
    ),
    "outputs": (with_too_few_actions(), "each action"),
    "nan": (constant_policy([np.nan] * 5), "finite"),
}


@pytest.mark.parametrize("name", BAD_POLICIES)
def test_what_is_no_policy_is_refused(name):
    model, cause = BAD_POLICIES[name]
    with pytest.raises(InputError, match=cause):
        OnnxPolicy(model)
