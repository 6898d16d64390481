import pickle

import keras
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import keras_water as kw
from keras_water.errors import ModelError, UsageError
from keras_water.runtime.litert import CARD_METADATA
from tests.inputs import boat_picture


def test_an_onnx_file_carries_its_card_and_predicts(cli, photo, python, tmp_path):
    keras.utils.set_random_seed(0)
    model = kw.create_model("water_spectral", size=(24, 40), width=4, classes=("sky", "water"))
    model.save(tmp_path / "a.keras")
    path, (private, public) = tmp_path / "signed/a.onnx", kw.keygen(tmp_path / "keys")
    status, printed, said = cli("export", tmp_path / "a.keras", "-o", path, "--sign", private)
    assert status == 0 and "water IoU" in printed and kw.verify(path.parent, public), said
    onnx.checker.check_model(path, full_check=True)

    exported, pixels = pickle.loads(pickle.dumps(kw.load(path))), boat_picture()[0]
    assert exported.card == kw.load(model).card
    np.testing.assert_allclose(exported.output(pixels), kw.load(model).output(pixels), atol=1e-4)
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["keras", "tensorflow", "onnx"]))
import keras_water as kw
print("failed:", bool(kw.predict({str(photo)!r}, "out", {str(path)!r}).failed))
"""
    assert "failed: False" in python("-c", script, cwd=tmp_path)
    with pytest.raises(UsageError, match="an ONNX file is float32"):
        kw.export_model(model, path, precision="float16")
    with pytest.raises(UsageError, match="has no gradients"):
        kw.load_keras(path)


def test_a_resize_by_any_ratio_keeps_its_size(tmp_path):
    pixels = keras.Input((5, 7, 3))
    small = keras.layers.Conv2D(1, 1, strides=2)(pixels / 255)
    model = keras.Model(pixels, kw.layers.ResizeLike()([small, pixels]))
    kw.export_model(kw.attach_card(model, kw.ModelCard(size=(5, 7))), tmp_path / "a.onnx")
    assert kw.load(tmp_path / "a.onnx").run(np.zeros((5, 7, 3), np.uint8)).shape == (5, 7)


@pytest.mark.full
@pytest.mark.parametrize("name", ["camera", "multispectral"])
def test_a_preset_in_onnx_is_its_source(name, tmp_path):
    assert kw.export_model(name, tmp_path / "a.onnx").parity.drift < 1e-4


def test_an_exact_gelu_and_a_nearest_resize_become_standard_ops(tmp_path, capfd):
    pixels = keras.Input((6, 9, 3))
    x = keras.layers.Conv2D(1, 3, 3, activation="gelu")(keras.layers.Rescaling(1 / 64, -2)(pixels))
    model = keras.Model(pixels, keras.layers.Resizing(6, 9, "nearest")(x))
    report = kw.export_model(kw.attach_card(model, kw.ModelCard()), tmp_path / "a.onnx")
    assert report.parity.drift < 1e-5 and "deprecated" not in capfd.readouterr().err


def handmade(path, card=None, weight=None):
    """Multiplies 2x2 pixels of one band by a weight."""
    ends = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, 2, 2, 1))
        for name in ("pixels", "probability")
    ]
    weight = weight or helper.make_tensor("weight", TensorProto.FLOAT, (1,), [0.5])
    node = helper.make_node("Mul", ["pixels", "weight"], ["probability"])
    graph = helper.make_graph([node], "g", ends[:1], ends[1:], [weight])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {CARD_METADATA: card.to_json()} if card else {})
    path.write_bytes(model.SerializeToString())
    return path


def test_files_that_are_not_our_exports_are_named(tmp_path, monkeypatch):
    card, path = (
        kw.ModelCard(bands=("nir",), values="reflectance", size=(2, 2)),
        tmp_path / "a.onnx",
    )
    assert (kw.load(handmade(path, card)).run(np.ones((2, 2, 1), np.float32)) == 0.5).all()
    with pytest.raises(ModelError, match="no model card"):
        kw.load(handmade(path))
    with pytest.raises(ModelError, match="not what its card says"):
        kw.load(handmade(path, kw.ModelCard()))

    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.bin").write_bytes(np.float32(0.25).tobytes())
    outside = TensorProto(name="weight", data_type=TensorProto.FLOAT, dims=(1,))
    outside.data_location = TensorProto.EXTERNAL
    outside.external_data.add(key="location", value="other.bin")
    with pytest.raises(ModelError, match="cannot run it"):
        kw.load(handmade(path, card, outside))
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(ModelError, match="cannot run it"):
        kw.load(path)
