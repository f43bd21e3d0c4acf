"""Writing a network as ONNX.

The graph is built from the layers directly: `torch.onnx.export` takes seconds, and a run exports
hundreds of policies.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from torch import nn

from selective_replay.agent.onnx_policy import INPUT, OUTPUT, RISK
from selective_replay.learning.networks import Network, ObjectNetwork

# Old enough for onnxruntime 1.16, which vehicles' computers still ship.
IR_VERSION = 7
OPSET = 13


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"layer_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: Any) -> str:
        """A node, so that the initializers are the parameters alone."""
        return self.add("Constant", value=numpy_helper.from_array(np.asarray(values)))

    def layer(self, layer: nn.Module, before: str, name: str = "") -> str:
        name = name or f"layer_{len(self.nodes)}"
        own = [
            numpy_helper.from_array(parameter.numpy(force=True), f"{name}.{kind}")
            for kind, parameter in layer.named_parameters()
        ]
        self.weights += own
        self.nodes.append(_node(layer, [before, *(tensor.name for tensor in own)], name))
        return name

    def layers(self, layers: Iterable[nn.Module], value: str) -> str:
        for layer in layers:
            if not isinstance(layer, nn.Dropout):
                value = self.layer(layer, value)
        return value

    def reshaped(self, value: str, *shape: int, name: str = "") -> str:
        return self.add("Reshape", value, self.constant(np.array(shape, np.int64)), name=name)

    def over_objects(self, network: ObjectNetwork, rows: int, features: int) -> None:
        add, width = self.add, network.values.in_features
        each = self.layers(network.body, self.reshaped(INPUT, -1, features))
        odds = self.reshaped(self.layer(network.risk, each), -1, rows)
        risk = add("Sigmoid", add("ReduceLogSumExp", odds, axes=[1]))
        self.reshaped(risk, -1, name=RISK)
        pooled = add("ReduceMax", self.reshaped(each, -1, rows, width), axes=[1], keepdims=0)
        values, columns = self.layer(network.values, pooled), np.arange(len(network.costs))
        safe, waiting = (
            add("Gather", values, self.constant(part), axis=1) for part in np.split(columns, [1])
        )
        parts = add("Concat", risk, add("Softplus", waiting), axis=1)
        costs = add("MatMul", parts, self.constant(network.costs.numpy(force=True)))
        add("Sub", safe, costs, name=OUTPUT)


def export_onnx(
    network: Network, observation_shape: tuple[int, ...], metadata: Mapping[str, str]
) -> bytes:
    """Return a self-contained model that equals the network in eval mode, for any batch size."""
    parts = _Graph()
    if isinstance(network, ObjectNetwork):
        parts.over_objects(network, *observation_shape)
    else:
        *body, last = network
        parts.layer(last, parts.layers(body, INPUT), OUTPUT)
    outputs = [_batch_of(OUTPUT, tuple(parts.weights[-1].dims))]
    outputs += [_batch_of(RISK, ())] * isinstance(network, ObjectNetwork)
    inputs = [_batch_of(INPUT, observation_shape)]
    graph = helper.make_graph(parts.nodes, "q_network", inputs, outputs, parts.weights)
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
