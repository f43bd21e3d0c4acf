"""Writing a network as ONNX.

`torch.onnx.export` takes seconds, and a run exports hundreds of policies. So the network is traced
once with `torch.fx`, and each of the few operations that we use is given its ONNX form here.
"""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, fx, nn

from selective_replay.agent.onnx_policy import INPUT, OBJECT_RISKS, OUTPUT, RISK, RISKS
from selective_replay.learning.networks import Network, ObjectNetwork
from selective_replay.settings.spaces import Space

# Old enough for onnxruntime 1.16, which vehicles' computers still ship.
IR_VERSION = 7
OPSET = 13
PLAIN: dict[Any, str] = {
    "sigmoid": "Sigmoid",
    nn.functional.softplus: "Softplus",
    operator.sub: "Sub",
    operator.matmul: "MatMul",
}
REDUCTIONS: dict[Any, str] = {"amax": "ReduceMax", "logsumexp": "ReduceLogSumExp"}


class _Policy(nn.Module):
    """A network with the outputs that a policy file has."""

    def __init__(self, network: Network, space: Space) -> None:
        super().__init__()
        self.network, self._closed_loop = network, space.closed_loop

    def forward(self, observation: Tensor) -> dict[str, Tensor]:
        if not isinstance(network := self.network, ObjectNetwork):
            return {OUTPUT: network(observation)}
        judgement = network.judge(observation)
        risks = judgement.log_odds.sigmoid()
        outputs = {OUTPUT: network.q_values(risks, judgement), RISK: risks[:, 0]}
        if self._closed_loop:
            outputs |= {RISKS: risks, OBJECT_RISKS: judgement.each_log_odds.sigmoid()[:, :, 0]}
        return outputs


class Exporter:
    """Writes a network as it is at each call, and as it is without dropout."""

    def __init__(self, network: Network, space: Space) -> None:
        self._policy, self._space = _Policy(network, space), space
        self._nodes: list[onnx.NodeProto] = []
        was_training = network.training
        for node in fx.Tracer().trace(self._policy.eval()).nodes:
            self._translate(node)
        network.train(was_training)

    def model(self, metadata: Mapping[str, str]) -> bytes:
        """Return a self-contained model, for any batch size."""
        space, parameters = self._space, self._policy.named_parameters()
        shapes = {
            OUTPUT: [len(space.actions)],
            RISK: [],
            RISKS: [space.risks],
            OBJECT_RISKS: space.shape[:1],
        }
        graph = helper.make_graph(
            self._nodes,
            "q_network",
            [_batch_of(INPUT, space.shape)],
            [_batch_of(name, shapes[name]) for name in self._outputs],
            [numpy_helper.from_array(each.numpy(force=True), name) for name, each in parameters],
        )
        model = helper.make_model(
            graph,
            producer_name="selective_replay",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )
        helper.set_model_props(model, dict(metadata))
        return model.SerializeToString()

    def _add(self, kind: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        name = name or f"step_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, list(map(str, inputs)), [name], **attributes))
        return name

    def _constant(self, values: Any, name: str = "") -> str:
        """A node, so that the initializers are the parameters alone."""
        return self._add("Constant", name=name, value=numpy_helper.from_array(np.asarray(values)))

    def _translate(self, node: fx.Node) -> None:
        arguments: Any = node.args
        if node.op == "output":
            self._outputs = [
                self._add("Identity", value, name=n) for n, value in arguments[0].items()
            ]
        elif node.op == "get_attr":
            self._constant(self._policy.get_buffer(str(node.target)).numpy(force=True), node.name)
        elif node.op == "call_module":
            self._layer(str(node.target), arguments[0], node.name)
        elif node.target in PLAIN:
            self._add(PLAIN[node.target], *arguments, name=node.name)
        elif node.target in REDUCTIONS:
            value, axis = arguments
            self._add(REDUCTIONS[node.target], value, name=node.name, axes=[axis], keepdims=0)
        elif node.target is torch.cat:
            self._add("Concat", *arguments[0], name=node.name, axis=arguments[1])
        elif node.target is operator.getitem:
            self._indexed(arguments[0], arguments[1], node.name)
        elif node.op != "placeholder":
            raise TypeError(f"no ONNX form is known for {node.target}")

    def _indexed(self, value: fx.Node, index: tuple[Any, ...], name: str) -> None:
        """Only the last of the indexed axes may be cut."""
        axis, last = len(index) - 1, index[-1]
        if isinstance(last, slice):
            bounds = last.start or 0, last.stop or 2**31, axis
            self._add("Slice", value, *(self._constant([each]) for each in bounds), name=name)
        else:
            self._add("Gather", value, self._constant(last), name=name, axis=axis)

    def _layer(self, path: str, value: fx.Node, name: str) -> None:
        weight, bias = f"{path}.weight", f"{path}.bias"
        match layer := self._policy.get_submodule(path):
            case nn.Linear() if self._space.network == "objects":  # Gemm takes only matrices.
                product = self._add("MatMul", value, self._add("Transpose", weight))
                self._add("Add", product, bias, name=name)
            case nn.Linear():
                self._add("Gemm", value, weight, bias, name=name, transB=1)
            case nn.Conv2d():
                pads = [*layer.padding, *layer.padding]
                self._add("Conv", value, weight, bias, name=name, strides=layer.stride, pads=pads)
            case nn.ReLU():
                self._add("Relu", value, name=name)
            case nn.Flatten():
                self._add("Flatten", value, name=name)
            case _:
                raise TypeError(f"no ONNX form is known for {layer}")


def weights_in(model: bytes) -> list[np.ndarray]:
    """Return an exported network's parameters, in the order of its layers."""
    return list(map(numpy_helper.to_array, onnx.load_from_string(model).graph.initializer))


def _batch_of(name: str, shape: Any) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])
