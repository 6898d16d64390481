"""The peers, in ONNX Runtime. Their weights are random, which does not change their speed."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

_CACHE = Path("out/peers")


def peer(name: str, size: tuple[int, int], int8: bool, threads: int) -> Callable[[], Any]:
    """One bare model call of "lraspp", "deeplab" or "unet"."""
    path = _CACHE / f"{name}-{size[0]}x{size[1]}.onnx"
    if not path.with_suffix(".int8").exists():  # apart, since PyTorch and TensorFlow can clash
        subprocess.run([sys.executable, __file__, name, path, *map(str, size)], check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path.with_suffix(".int8") if int8 else path, options)
    feed = {"x": np.random.default_rng(0).standard_normal((1, 3, *size), np.float32)}
    return lambda: session.run(None, feed)


def _export(name: str, path: Path, height: int, width: int) -> None:
    import segmentation_models_pytorch as smp
    import torch
    from onnxruntime import quantization
    from torchvision.models.segmentation import lraspp_mobilenet_v3_large

    makers = {
        "lraspp": lambda: lraspp_mobilenet_v3_large(weights_backbone=None, num_classes=1),
        "deeplab": lambda: smp.DeepLabV3Plus("mobilenet_v2", encoder_weights=None),
        "unet": lambda: smp.Unet("resnet34", encoder_weights=None),
    }
    model, x = makers[name](), torch.randn(2, 3, height, width)
    for layer in model.modules():
        layer.momentum = 1.0
    model(x)  # gives each batch norm real statistics; otherwise the activations die out
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(model.eval(), (x[:1],), path, input_names=["x"], dynamo=False)

    class Samples(quantization.CalibrationDataReader):
        feeds = iter([{"x": x[:1].numpy()}])

        def get_next(self) -> Any:
            return next(self.feeds, None)

    # Unsigned activations and signed weights are ONNX Runtime's fast kernels on x86.
    kind = quantization.QuantType.QUInt8
    quantization.quantize_static(path, path.with_suffix(".int8"), Samples(), activation_type=kind)


if __name__ == "__main__":
    _export(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
