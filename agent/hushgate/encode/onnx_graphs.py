"""Reads, writes and rewrites ONNX graphs, without the onnx package.

The rewrites let onnxruntime run a published graph, or run it faster.
"""

from functools import cache
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from numpy.typing import NDArray

FLOAT, INT64 = 1, 7
ATTRIBUTE_INT, ATTRIBUTE_INTS = 2, 7
# By message, each field's name, number and type. A type in a list is repeated. Protobuf carries
# along the fields that are not named here.
LAYOUT: dict[str, list[tuple[str, int, str | list[str]]]] = {
    "Model": [("ir_version", 1, "int64"), ("graph", 7, "Graph"), ("opset_import", 8, ["Opset"])],
    "Opset": [("version", 2, "int64")],
    "Graph": [
        ("node", 1, ["Node"]),
        ("name", 2, "string"),
        ("initializer", 5, ["Tensor"]),
        ("input", 11, ["Value"]),
        ("output", 12, ["Value"]),
        ("value_info", 13, ["Value"]),
    ],
    "Node": [
        ("input", 1, ["string"]),
        ("output", 2, ["string"]),
        ("op_type", 4, "string"),
        ("attribute", 5, ["Attribute"]),
    ],
    "Attribute": [
        ("name", 1, "string"),
        ("i", 3, "int64"),
        ("ints", 8, ["int64"]),
        ("type", 20, "int32"),
    ],
    "Tensor": [
        ("dims", 1, ["int64"]),
        ("data_type", 2, "int32"),
        ("name", 8, "string"),
        ("raw_data", 9, "bytes"),
    ],
    "Value": [("name", 1, "string"), ("type", 2, "Type")],
    "Type": [("tensor", 1, "TensorType")],
    "TensorType": [("elem_type", 1, "int32"), ("shape", 2, "Shape")],
    "Shape": [("dim", 1, ["Dimension"])],
    "Dimension": [("dim_value", 1, "int64")],
}


def parse_model(content: bytes = b"") -> Any:
    return _model_type().FromString(content)


def add_node(graph: Any, kind: str, inputs: list[str], output: str, **attributes: Any) -> str:
    """Append a node whose attributes are integers or lists of them. Return its output's name."""
    node = graph.node.add(op_type=kind, input=inputs, output=[output])
    for name, value in attributes.items():
        if isinstance(value, int):
            node.attribute.add(name=name, type=ATTRIBUTE_INT, i=value)
        else:
            node.attribute.add(name=name, type=ATTRIBUTE_INTS, ints=value)
    return output


def add_constant(graph: Any, name: str, values: NDArray[Any]) -> str:
    """Add a tensor of 64-bit integers or 32-bit floats. Return its name."""
    kind, layout = (INT64, "<i8") if values.dtype.kind == "i" else (FLOAT, "<f4")
    content = np.asarray(values, layout).tobytes()
    graph.initializer.add(name=name, dims=values.shape, data_type=kind, raw_data=content)
    return name


@cache
def _model_type() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    schema = descriptor_pb2.FileDescriptorProto(name="graphs.proto")
    for message_name, fields in LAYOUT.items():
        message = schema.message_type.add(name=message_name)
        for name, number, kind in fields:
            field = message.field.add(name=name, number=number, label=kinds.LABEL_OPTIONAL)
            if isinstance(kind, list):
                field.label, kind = kinds.LABEL_REPEATED, kind[0]
            if kind in LAYOUT:
                field.type, field.type_name = kinds.TYPE_MESSAGE, kind
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))


def without_fixed_sizes(content: bytes) -> bytes:
    """Drop declared shapes: YuNet is published for 640x640 but runs at any multiple of 32."""
    model = parse_model(content)
    model.graph.ClearField("value_info")
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor.ClearField("shape")
    return bytes(model.SerializeToString())


def repair_block_quantised(content: bytes) -> bytes | None:
    """Make a graph from OpenCV's block quantiser runnable. Return None for any other graph.

    That tool leaves the weights that it replaced among the inputs. A graph that runs as it is must
    stay as it is, since people are enrolled under its exact outputs.
    """
    if b"block_size" not in content:
        return None
    model = parse_model(content)
    graph = model.graph
    known = {name for node in graph.node for name in node.input}
    constants = {tensor.name for tensor in graph.initializer}
    if all(value.name in known | constants for value in graph.input):
        return None
    for place, value in reversed(list(enumerate(graph.input))):
        if value.name in constants or value.name not in known:
            del graph.input[place]
    graph.ClearField("value_info")
    split_prelus(graph)
    return bytes(model.SerializeToString())


def split_prelus(graph: Any) -> None:
    """Write each per-channel PReLU as a * x + (1 - a) * relu(x), with 1x1 convolutions.

    onnxruntime's PReLU is slow, and forces a change of memory layout before and after it. In SFace
    that is half of the time.
    """
    shapes = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    convolved = {
        node.output[0] for node in graph.node if node.op_type in ("Conv", "BatchNormalization")
    }
    one = add_constant(graph, "prelu/one", np.ones(1))
    as_kernel = add_constant(graph, "prelu/shape", np.array([-1, 1, 1, 1]))
    nodes = list(graph.node)
    graph.ClearField("node")
    for node in nodes:
        is_prelu = node.op_type == "PRelu" and node.input[0] in convolved
        shape = shapes.get(node.input[1], []) if is_prelu else []
        if shape[1:] != [1, 1] or shape[0] == 1:
            graph.node.append(node)
            continue
        (source, slopes), name = node.input, node.output[0]
        slope = add_node(graph, "Reshape", [slopes, as_kernel], f"{name}/slope")
        rest = add_node(graph, "Sub", [one, slope], f"{name}/rest")
        positive = add_node(graph, "Relu", [source], f"{name}/positive")
        parts = [
            add_node(graph, "Conv", [positive, rest], f"{name}/bent", group=shape[0]),
            add_node(graph, "Conv", [source, slope], f"{name}/straight", group=shape[0]),
        ]
        add_node(graph, "Add", parts, name)
