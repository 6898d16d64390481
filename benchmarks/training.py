"""Whole training epochs, input included, beside the same U-Net in float32 eager PyTorch.

Both run on a GPU if they find one. Usage: training.py [WIDTH SIDE]; a GPU wants 64 256.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import keras_water as kw
from keras_water.cli.console import print_table

BATCH, EPOCHS = 8, 3


def ours(data: Path, width: int, side: int) -> dict[str, Any]:
    """Its epochs also validate and write a checkpoint, which the peer's do not."""
    settings = kw.TrainingSettings(
        architecture="unet",
        options={"width": width},
        size=(side, side),
        augmentation=kw.Augmentation(flip=True),
        optimizer="adam",
        dice_weight=0.0,
        batch_size=BATCH,
        epochs=EPOCHS,
    )
    run = kw.train(data, data.parent / "run", settings)
    return {
        "parameters": sum(int(np.prod(weight.shape)) for weight in run.model.trainable_weights),
        "epoch seconds": min(row["seconds"] for row in run.history),
        "input alone": _input_seconds(data, settings, kw.load(run.model).card),
    }


def _input_seconds(data: Path, settings: kw.TrainingSettings, card: kw.ModelCard) -> float:
    """An epoch of batches with no model behind them: the most that a device can wait."""
    from keras_water.training.pipeline import epoch_batches
    from keras_water.training.samples import SampleCache, read_samples

    pairs = kw.open_dataset(data).splits["train"]
    samples = SampleCache({"train": read_samples("train", pairs, card)}, data)
    started = time.perf_counter()
    for _ in epoch_batches(samples, settings, 0):
        pass
    return time.perf_counter() - started


def pytorch(data: Path, width: int, side: int) -> dict[str, Any]:
    import torch
    from torch import nn
    from torch.nn import functional

    def pair(inputs: int, outputs: int) -> Any:
        steps = [
            (nn.Conv2d(n, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())
            for n in (inputs, outputs)
        ]
        return nn.Sequential(*steps[0], *steps[1])

    down = [pair(width << level - 1 if level else 3, width << level) for level in range(5)]
    up = [pair(3 * width << level, width << level) for level in (3, 2, 1, 0)]
    device = "cuda" if torch.cuda.is_available() else "cpu"
    layers = nn.ModuleList([*down, *up, nn.Conv2d(width, 1, 1)]).to(device)

    def logits(x: Any) -> Any:
        skips = [down[0](x)]
        for level in down[1:]:
            skips.append(level(functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for level in up:
            x = functional.interpolate(x, scale_factor=2, mode="bilinear")
            x = level(torch.cat([x, skips.pop()], 1))
        return layers[-1](x)

    def decoded(pairs: list[Any]) -> Any:
        both = [np.dstack(pair.read())[:, :: np.random.choice([1, -1])] for pair in pairs]
        return torch.from_numpy(np.stack(both)).permute(0, 3, 1, 2)

    pairs, workers = kw.open_dataset(data).splits["train"], 4 * (device == "cuda")
    loader = torch.utils.data.DataLoader(
        pairs, BATCH, shuffle=True, collate_fn=decoded, num_workers=workers
    )
    optimizer, times = torch.optim.Adam(layers.parameters()), []
    for _ in range(EPOCHS):
        started = time.perf_counter()
        for batch in loader:
            batch = batch.to(device).float()
            output = logits((batch[:, :3] - 114) / 57.6)
            loss = functional.binary_cross_entropy_with_logits(output, batch[:, 3:])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        loss.item()
        times.append(time.perf_counter() - started)
    return {"parameters": sum(p.numel() for p in layers.parameters()), "epoch seconds": min(times)}


def main(width: int = 16, side: int = 64) -> None:
    rows = []
    with TemporaryDirectory() as scratch:
        data = kw.generate_dataset(Path(scratch, "set"), 480, (side, side))
        for name in ("ours", "pytorch"):
            command = [sys.executable, __file__, name, str(data), str(width), str(side)]
            rows.append({"trainer": name, **json.loads(subprocess.check_output(command))})
    print_table(rows)


if __name__ == "__main__":
    if len(sys.argv) == 5:
        trainer = {"ours": ours, "pytorch": pytorch}[sys.argv[1]]
        print(json.dumps(trainer(Path(sys.argv[2]), *map(int, sys.argv[3:]))))
    else:
        main(*map(int, sys.argv[1:]))
