"""Turns a MiniFASNet's published weight file into an ONNX graph, without PyTorch."""

import io
import pickle
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from hushgate.encode.onnx_graphs import FLOAT, add_constant, add_node, parse_model, split_prelus
from hushgate.support.arrays import Floats

# A magic number, a version and a description of the machine.
HEADER_PICKLES = 3
STORAGE_TYPES = {"FloatStorage": "<f4", "LongStorage": "<i8"}

INPUT_SHAPE = (1, 3, 80, 80)
IR_VERSION, OPSET = 8, 17
EPSILON = 1e-5
# Each halves the picture, and is followed by residual blocks.
STAGES = (("conv_23", "conv_3"), ("conv_34", "conv_4"), ("conv_45", "conv_5"))
# onnxruntime's fast layout needs whole blocks of channels, and pruning left odd numbers.
CHANNEL_BLOCK = 16


@dataclass(frozen=True)
class _TensorPlace:
    storage: str
    offset: int
    shape: tuple[int, ...]


def read_weights(content: bytes) -> dict[str, Floats]:
    """Return by name the tensors in a file of PyTorch's format from before 1.6.

    The caller has checked the content's sha256. Raises pickle.UnpicklingError if it names
    any code but that which builds tensors.
    """
    stream = io.BytesIO(content)
    types: dict[str, str] = {}
    *_, views, order = [_TensorUnpickler(stream, types).load() for _ in range(HEADER_PICKLES + 2)]
    storages = {}
    for key in order:
        size = int.from_bytes(stream.read(8), "little") * np.dtype(types[key]).itemsize
        storages[key] = np.frombuffer(stream.read(size), types[key])
    return {
        name: storages[view.storage][view.offset :][: int(np.prod(view.shape))]
        .reshape(view.shape)
        .astype(np.float32)
        for name, view in views.items()
    }


class _TensorUnpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, types: dict[str, str]) -> None:
        super().__init__(stream)
        self._types = types

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda storage, offset, shape, *_: _TensorPlace(storage, offset, shape)
        if module == "torch" and name in STORAGE_TYPES:
            return STORAGE_TYPES[name]
        raise pickle.UnpicklingError(f"{module}.{name} is not part of a tensor")

    def persistent_load(self, reference: Any) -> str:
        _, kind, key, *_ = reference
        self._types[key] = kind
        return key


def build_graph(weights: Mapping[str, Floats]) -> bytes:
    """Return a graph from a picture to three logits. The weights decide widths and depths."""
    net = _Builder({name.removeprefix("module."): value for name, value in weights.items()})
    flow = net.unit("conv2_dw", net.unit("conv1", "input", stride=2), depthwise=True)
    for halving, residuals in STAGES:
        flow = net.bottleneck(halving, flow, stride=2)
        for place in count():
            if not net.has(block := f"{residuals}.model.{place}"):
                break
            flow = net.node("Add", [net.bottleneck(block, flow), flow])
    flow = net.unit("conv_6_dw", net.unit("conv_6_sep", flow), depthwise=True, padded=False)
    return net.finish(net.classifier(net.node("Flatten", [flow])))


class _Builder:
    """Each layer method takes the name of its input, and returns that of its output."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights
        self._model = parse_model()
        self._graph = self._model.graph
        self._names = map(str, count())

    def has(self, layer: str) -> bool:
        return any(name.startswith(f"{layer}.") for name in self._weights)

    def node(self, kind: str, inputs: list[str], **attributes: int | list[int]) -> str:
        return add_node(self._graph, kind, inputs, next(self._names), **attributes)

    def bottleneck(self, layer: str, source: str, stride: int = 1) -> str:
        flow = self.unit(f"{layer}.conv", source)
        flow = self.unit(f"{layer}.conv_dw", flow, stride=stride, depthwise=True)
        flow = self.unit(f"{layer}.project", flow)
        excitation = f"{layer}.se_module"
        return self._excite(excitation, flow) if self.has(excitation) else flow

    def unit(
        self,
        layer: str,
        source: str,
        *,
        stride: int = 1,
        depthwise: bool = False,
        padded: bool = True,
    ) -> str:
        """Add a convolution, its batch norm, and its PReLU if it has one."""
        kernel, bias = self._folded(f"{layer}.conv", f"{layer}.bn")
        kernel = _in_whole_blocks(kernel, 0)
        if not depthwise and source != "input":
            kernel = _in_whole_blocks(kernel, 1)
        flow = self.node(
            "Conv",
            [source, self._constant(kernel), self._constant(_in_whole_blocks(bias, 0))],
            group=len(kernel) if depthwise else 1,
            strides=[stride] * 2,
            pads=[kernel.shape[-1] // 2 if padded else 0] * 4,
        )
        if not self.has(f"{layer}.prelu"):
            return flow
        slopes = _in_whole_blocks(self._weights[f"{layer}.prelu.weight"], 0)
        return self.node("PRelu", [flow, self._constant(slopes[:, None, None])])

    def classifier(self, source: str) -> str:
        matrix, bias = self._folded("linear", "bn")
        last = self._weights["prob.weight"]
        constants = map(self._constant, (last @ matrix, last @ bias))
        return self.node("Gemm", [source, *constants], transB=1)

    def finish(self, logits: str) -> bytes:
        self._model.ir_version, self._graph.name = IR_VERSION, "MiniFASNet"
        self._model.opset_import.add(version=OPSET)
        picture = self._graph.input.add(name="input").type.tensor
        picture.elem_type = self._graph.output.add(name=logits).type.tensor.elem_type = FLOAT
        for size in INPUT_SHAPE:
            picture.shape.dim.add(dim_value=size)
        split_prelus(self._graph)
        return bytes(self._model.SerializeToString())

    def _excite(self, layer: str, source: str) -> str:
        flow = self.node("GlobalAveragePool", [source])
        for number, activation in ((1, "Relu"), (2, "Sigmoid")):
            folded = self._folded(f"{layer}.fc{number}", f"{layer}.bn{number}")
            flow = self.node(activation, [self.node("Conv", [flow, *map(self._constant, folded)])])
        return self.node("Mul", [source, flow])

    def _folded(self, layer: str, norm: str) -> tuple[Floats, Floats]:
        """Return the weights and bias of a layer with its batch norm folded in."""
        gain, shift, mean, variance = (
            self._weights[f"{norm}.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + EPSILON)
        return (self._weights[f"{layer}.weight"].T * scale).T, shift - mean * scale

    def _constant(self, values: Floats) -> str:
        return add_constant(self._graph, next(self._names), values)


def _in_whole_blocks(values: Floats, axis: int) -> Floats:
    """Append channels of zeros, which change no output."""
    widths = [(0, 0)] * values.ndim
    widths[axis] = (0, -values.shape[axis] % CHANNEL_BLOCK)
    return np.pad(values, widths)
