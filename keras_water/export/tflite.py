"""Conversion to TFLite with built-in ops only, and the card inside the file."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
from typing import Any

import flatbuffers
import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from keras_water.arrays import Array
from keras_water.card import ModelCard
from keras_water.errors import ModelError
from keras_water.export.graph import serving_function
from keras_water.extras import muted_native_logs
from keras_water.inference.litert import CARD_METADATA
from keras_water.layers.attention import FLOAT_SCOPE

_FLOAT_NOTE = "Band ratios, LayerNorm and softmax attention, where it has them, stay in float32."


def convert(model: keras.Model, card: ModelCard, calibration: Sequence[Array]) -> bytes:
    """Converts a float32 model to `card.precision`. Only int8 uses the prepared pictures."""
    with muted_native_logs(), redirect_stdout(StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            if card.precision == "int8":
                content, card = _to_int8(model, card, calibration)
            else:
                converter = _converter(_frozen(model, card.input_dtype), card.precision)
                content = converter.convert()
        except Exception as error:  # the converter's error class is private
            cause = " ".join(str(error).split())[:300]
            raise ModelError(
                f"{card.name}: TFLite's built-in ops cannot hold it: {cause}"
            ) from error

    flat = schema.ModelT.InitFromPackedBuf(content, 0)
    _cast_to_dequantise(flat)
    return _pack(flat, card)


def with_card(content: bytes, card: ModelCard) -> bytes:
    """A TFLite model with this card in place of its own."""
    return _pack(schema.ModelT.InitFromPackedBuf(content, 0), card)


def _frozen(model: keras.Model, dtype: str) -> Any:
    return convert_variables_to_constants_v2(
        serving_function(model, 1, dtype).get_concrete_function()
    )


def _converter(function: Any, precision: str) -> Any:
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    if precision != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if precision == "float16":
        converter.target_spec.supported_types = [tf.float16]
    return converter


def _to_int8(
    model: keras.Model, card: ModelCard, pictures: Sequence[Array]
) -> tuple[bytes, ModelCard]:
    """Quantises all but what 8 bits would ruin: attention, and the scaling of reflectance."""
    scopes = [f"/{FLOAT_SCOPE}", *(["/scaling"] if card.values == "reflectance" else [])]
    function = _frozen(model, "float32")
    partly = any(scope in op.name for op in function.graph.get_operations() for scope in scopes)
    if partly and card.values == "8bit":
        function = _frozen(model, "uint8")

    def batches() -> Iterator[list[Array]]:
        for pixels in pictures:
            batch = pixels[None].astype(function.inputs[0].dtype.name)
            if card.values == "8bit":
                # The input's range must be exactly 0 to 255, for a byte to mean itself.
                batch.flat[0], batch.flat[-1] = 0, 255
            yield [batch]

    converter = _converter(function, "int8")
    converter.representative_dataset = batches
    if not partly:
        if card.values == "8bit":
            # An unsigned output would take one more op, which XNNPACK does not have.
            converter.inference_input_type, converter.inference_output_type = tf.uint8, tf.int8
        return converter.convert(), card

    plain = schema.ModelT.InitFromPackedBuf(_converter(function, "float32").convert(), 0)
    graph = plain.subgraphs[0]
    names = [graph.tensors[op.outputs[0]].name.decode() for op in graph.operators]
    kept = [name for name in names if any(scope in name.split(";")[0] for scope in scopes)]
    # The debugger is TensorFlow's public way to leave chosen ops unquantised.
    options = tf.lite.experimental.QuantizationDebugOptions(denylisted_nodes=kept)
    debugger = tf.lite.experimental.QuantizationDebugger(
        converter=converter, debug_dataset=batches, debug_options=options
    )
    notes = tuple(dict.fromkeys((*card.notes, _FLOAT_NOTE)))
    return debugger.get_nondebug_quantized_model(), replace(card, notes=notes)


def _cast_to_dequantise(flat: Any) -> None:
    """Reads a float model's bytes with DEQUANTIZE at scale 1, since XNNPACK has no CAST."""
    graph = flat.subgraphs[0]
    first = next(op for op in graph.operators if graph.inputs[0] in op.inputs)
    if flat.operatorCodes[first.opcodeIndex].builtinCode == schema.BuiltinOperator.CAST:
        code = schema.BuiltinOperator.DEQUANTIZE
        flat.operatorCodes.append(
            schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)
        )
        first.opcodeIndex = len(flat.operatorCodes) - 1
        first.builtinOptionsType, first.builtinOptions = 0, None
        exact = schema.QuantizationParametersT(scale=[1.0], zeroPoint=[0])
        graph.tensors[graph.inputs[0]].quantization = exact


def _pack(flat: Any, card: ModelCard) -> bytes:
    name, flat.metadata = CARD_METADATA.encode(), flat.metadata or []
    if name not in [entry.name for entry in flat.metadata]:
        flat.metadata.append(schema.MetadataT(name=name, buffer=len(flat.buffers)))
        flat.buffers.append(schema.BufferT())
    entry = next(entry for entry in flat.metadata if entry.name == name)
    flat.buffers[entry.buffer].data = np.frombuffer(card.to_json().encode(), np.uint8)
    builder = flatbuffers.Builder()
    builder.Finish(flat.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
