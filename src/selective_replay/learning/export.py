"""Writing a network as ONNX.

The graph is built from the layers directly: `torch.onnx.export` takes seconds, and a run exports
hundreds of policies.
"""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import helper, numpy_helper
from torch import nn

from selective_replay.agent.onnx_policy import INPUT, OUTPUT

# Old enough for onnxruntime 1.16, which vehicles' computers still ship.
IR_VERSION = 7
OPSET = 13


def export_onnx(
    network: nn.Sequential, observation_shape: tuple[int, ...], metadata: Mapping[str, str]
) -> bytes:
    """Return a self-contained model that equals the network in eval mode, for any batch size."""
    layers = [layer for layer in network if not isinstance(layer, nn.Dropout)]
    values = [INPUT, *(f"layer_{index}" for index in range(len(layers) - 1)), OUTPUT]
    nodes, weights = [], []
    for layer, before, after in zip(layers, values, values[1:], strict=False):
        own = [
            numpy_helper.from_array(parameter.numpy(force=True), f"{after}.{name}")
            for name, parameter in layer.named_parameters()
        ]
        nodes.append(_node(layer, [before, *(tensor.name for tensor in own)], after))
        weights += own
    graph = helper.make_graph(
        nodes,
        "q_network",
        [_batch_of(INPUT, observation_shape)],
        [_batch_of(OUTPUT, tuple(weights[-1].dims))],
        weights,
    )
    model = helper.make_model(
        graph,
        producer_name="selective_replay",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    helper.set_model_props(model, dict(metadata))
    return model.SerializeToString()


def weights_in(model: bytes) -> list[np.ndarray]:
    """Return an exported network's parameters, in the order of its layers."""
    return list(map(numpy_helper.to_array, onnx.load_from_string(model).graph.initializer))


def _batch_of(name: str, shape: tuple[int, ...]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])


def _node(layer: nn.Module, inputs: list[str], output: str) -> onnx.NodeProto:
    match layer:
        case nn.Linear():
            return helper.make_node("Gemm", inputs, [output], transB=1)
        case nn.Conv2d():
            pads = [*layer.padding, *layer.padding]
            return helper.make_node("Conv", inputs, [output], strides=layer.stride, pads=pads)
        case nn.ReLU():
            return helper.make_node("Relu", inputs, [output])
        case nn.Flatten():
            return helper.make_node("Flatten", inputs, [output])
    raise TypeError(f"no ONNX form is known for {layer}")
