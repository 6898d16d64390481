"""Conversion to ONNX with standard ops only, and the card inside the file."""

import logging
from typing import Any

import keras
import numpy as np

from keras_water.card import ModelCard
from keras_water.errors import ModelError
from keras_water.export.graph import serving_function
from keras_water.extras import muted_native_logs
from keras_water.runtime.litert import CARD_METADATA

_OPSET = 17


def as_onnx(model: keras.Model, card: ModelCard) -> bytes:
    """The graph that every export holds, through the converter that Keras's own export uses."""
    import tf2onnx
    from onnx.defs import has

    serve = serving_function(model, 1, card.input_dtype)
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)
    with muted_native_logs():
        proto, _ = tf2onnx.convert.from_function(serve, serve.input_signature, opset=_OPSET)
    _standardise(proto.graph)
    _round_scales_up(proto.graph)
    if foreign := sorted({node.op_type for node in proto.graph.node if not has(node.op_type)}):
        raise ModelError(f"{card.name}: ONNX has no op for {', '.join(foreign)}")
    (output,) = proto.graph.output
    last = next(node for node in proto.graph.node if output.name in node.output)
    output.name = last.output[0] = "probability"
    proto.metadata_props.add(key=CARD_METADATA, value=card.to_json())
    return proto.SerializeToString()


def _standardise(graph: Any) -> None:
    """Replaces two things that the converter writes, though opset 17 has neither."""
    from onnx import TensorProto, helper

    nodes = []
    for node in graph.node:
        named = {attribute.name: attribute for attribute in node.attribute}
        mode = named.get("coordinate_transformation_mode")
        if mode is not None and mode.s == b"tf_half_pixel_for_nn":
            mode.s, named["nearest_mode"].s = b"half_pixel", b"round_prefer_ceil"
        if node.op_type != "Erfc":  # which the exact GELU has
            nodes.append(node)
            continue
        one, erf = (f"{node.name}/{part}" for part in ("one", "erf"))
        graph.initializer.append(helper.make_tensor(one, TensorProto.FLOAT, (), [1.0]))
        nodes.append(helper.make_node("Erf", node.input, [erf]))
        nodes.append(helper.make_node("Sub", [one, erf], node.output))
    del graph.node[:]
    graph.node.extend(nodes)


def _round_scales_up(graph: Any) -> None:
    """The converter gives a resize as a scale, and 3 x float32(5 / 3) is floored to 4."""
    from onnx import numpy_helper

    scales = {node.input[2] for node in graph.node if node.op_type == "Resize"}
    for tensor in (tensor for tensor in graph.initializer if tensor.name in scales):
        values = numpy_helper.to_array(tensor)
        raised = np.where(values % 1, np.nextafter(values, np.float32(np.inf)), values)
        tensor.CopyFrom(numpy_helper.from_array(raised, tensor.name))
