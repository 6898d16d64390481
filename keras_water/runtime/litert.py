"""Runs `.tflite` files with LiteRT, which needs no TensorFlow."""

import hashlib
import struct
import threading
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, load_delegate

from keras_water.arrays import Array
from keras_water.card import ModelCard, missing_card
from keras_water.errors import ModelError
from keras_water.extras import without_native_line
from keras_water.runtime.presets import ENCODER, preset_file

CARD_METADATA = "keras_water_card"
# A file with this entry is a decoder alone. The entry is the SHA-256 of the encoder that it needs.
ENCODER_METADATA = "keras_water_encoder"
_EDGE_TPU_OP, _EDGE_TPU_ENDING = b"edgetpu-custom-op", "_edgetpu"
# LiteRT writes this for the first interpreter of a process, and has no setting to stop it.
_GREETING = b"INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n"
_GREETED = threading.Event()


def read_metadata(content: bytes, source: object, delegated: bool = False) -> dict[str, bytes]:
    """The named entries of a TFLite flatbuffer. One that needs custom ops is refused.

    Custom ops include TensorFlow's own ("Flex"), some of which read and write files. The Edge
    TPU's one op is let through for a model that is `delegated`.
    """
    try:
        if not schema.Model.ModelBufferHasIdentifier(content, 0):
            raise ModelError(f"{source}: not a TFLite model; export it again")
        model = schema.Model.GetRootAs(content, 0)
        for index in range(model.OperatorCodesLength()):
            custom = model.OperatorCodes(index).CustomCode()
            if custom == _EDGE_TPU_OP and not delegated:
                raise ModelError(
                    f"{source}: was compiled for an Edge TPU, and runs only through its delegate; "
                    "add --delegate libedgetpu.so.1"
                )
            if custom and custom != _EDGE_TPU_OP:
                raise ModelError(f"{source}: refused, since it needs the custom op {custom!r}")
        return {
            entry.Name().decode(): model.Buffers(entry.Buffer()).DataAsNumpy().tobytes()
            for entry in map(model.Metadata, range(model.MetadataLength()))
            if entry.Name().startswith(b"keras_water")
        }
    except (struct.error, IndexError, TypeError, ValueError, AttributeError) as error:
        raise ModelError(f"{source}: a damaged TFLite model; copy or export it again") from error


class LiteGraph:
    """Maps one picture's tensors to one other. Each thread gets its own interpreter.

    Args:
        path: The `.tflite` file.
        delegate: A shared library that runs the model on an accelerator.
    """

    def __init__(self, path: Path, delegate: Path | None = None) -> None:
        self.path, self._delegate = path, delegate
        self.content = path.read_bytes()
        self.metadata = read_metadata(self.content, path, bool(delegate))
        self._local = threading.local()

    def __getstate__(self) -> dict[str, Any]:
        """A copy opens interpreters of its own, and needs no file."""
        return {name: value for name, value in vars(self).items() if name != "_local"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _local=threading.local())

    def __call__(self, *inputs: Array, threads: int) -> Array:
        if getattr(self._local, "threads", None) != threads:
            self._local.session, self._local.threads = self._open(inputs, threads), threads
        interpreter, sources, result = self._local.session
        for index, tensor in zip(sources, inputs, strict=True):
            interpreter.set_tensor(index, tensor[None])
        interpreter.invoke()
        output = interpreter.get_tensor(result["index"])[0]
        scale, zero = result["quantization"]
        return (output.astype(np.float32) - zero) * scale if scale else output

    def _open(
        self, inputs: tuple[Array, ...], threads: int
    ) -> tuple[Any, list[int], dict[str, Any]]:
        try:
            delegates = [load_delegate(str(self._delegate))] if self._delegate else None
        except (OSError, ValueError, AttributeError) as error:
            raise ModelError(f"{self._delegate}: not a usable LiteRT delegate: {error}") from error
        try:
            interpreter = Interpreter(
                model_content=self.content, num_threads=threads, experimental_delegates=delegates
            )
            sources = interpreter.get_input_details()
            if [(tuple(source["shape"]), source["dtype"]) for source in sources] != [
                ((1, *tensor.shape), tensor.dtype) for tensor in inputs
            ]:
                raise ValueError("its input is not what its card says")
            with nullcontext() if _GREETED.is_set() else without_native_line(_GREETING):
                interpreter.allocate_tensors()
            _GREETED.set()
            result = interpreter.get_output_details()[0]
        except (ValueError, RuntimeError, IndexError) as error:
            raise ModelError(f"{self.path}: LiteRT cannot run it: {error}") from error
        return interpreter, [source["index"] for source in sources], result


class LiteRuntime:
    """Maps one (H, W, C) input to its probabilities.

    Attributes:
        card: The model's card.
        encoder: What gives the features that the file takes beside the pixels, if it takes any.
    """

    def __init__(self, path: Path, delegate: Path | None = None) -> None:
        self._graph = LiteGraph(path, delegate)
        metadata = self._graph.metadata
        if CARD_METADATA not in metadata and _EDGE_TPU_OP in self._graph.content:
            metadata = _before_compiling(path)
        if CARD_METADATA not in metadata:
            raise missing_card(path)
        self.card = ModelCard.from_json(metadata[CARD_METADATA], path)
        self.encoder = None
        if needed := metadata.get(ENCODER_METADATA):
            self.encoder = LiteGraph(encoder_file(path), delegate)
            if hashlib.sha256(self.encoder.content).hexdigest().encode() != needed:
                raise ModelError(
                    f"{self.encoder.path}: is not the encoder that {path.name} was made for; "
                    "put that one beside it, or install keras-water again"
                )

    def __call__(self, pixels: Array, threads: int) -> Array:
        features = [self.encoder(pixels, threads=threads)] if self.encoder else []
        return self.decode(pixels, features, threads)

    def decode(self, pixels: Array, features: list[Array], threads: int) -> Array:
        """The probabilities, given what any `encoder` made of these pixels."""
        output = self._graph(pixels, *features, threads=threads)
        if output.shape != (*self.card.size, self.card.logits):
            raise ModelError(f"{self._graph.path}: its output is not what its card says")
        return output if self.card.classes else output[..., 0]


def _before_compiling(path: Path) -> dict[str, bytes]:
    """The Edge TPU's compiler drops the card, so it is read from the export that was compiled."""
    source = path.with_stem(path.stem.removesuffix(_EDGE_TPU_ENDING))
    if source == path or not source.is_file():
        raise ModelError(
            f"{path}: the compiler left it no card; keep the export NAME.tflite beside its "
            f"NAME{_EDGE_TPU_ENDING}.tflite"
        )
    return read_metadata(source.read_bytes(), source)


def encoder_file(decoder: Path) -> Path:
    """The encoder beside a decoder's file, or else the one that comes with the package."""
    shipped = preset_file(ENCODER, ".tflite")
    beside = decoder.with_name(shipped.name)
    return beside if beside.exists() else shipped


def model_files(path: Path) -> tuple[Path, ...]:
    """A model's file or folder, and then any encoder that it needs."""
    is_lite = path.suffix.lower() == ".tflite" and path.is_file()
    if is_lite and ENCODER_METADATA.encode() in path.read_bytes():
        return path, encoder_file(path)
    return (path,)
