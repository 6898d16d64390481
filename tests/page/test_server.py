import io
import socket
import zipfile

import httpx
import numpy as np
import pytest
from PIL import Image

import keras_water as kw
from tests.inputs import SIX, horizon, lake, paint, reflectance, save, write_raster


@pytest.fixture(scope="module")
def client(blue_finder, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_SERVER_NAME", "127.0.0.2")
        patch.setenv("GRADIO_ALLOWED_PATHS", str(tmp_path_factory.getbasetemp()))
        with (
            kw.app(model=blue_finder) as page,
            httpx.Client(base_url=page.url, timeout=60) as client,
        ):
            yield client


def put(client, path, **options):
    return client.put(f"predict/{path.name}", content=path.read_bytes(), params=options)


def test_the_endpoint_answers_with_the_files_of_predict(client, tmp_path):
    answer = put(client, save(tmp_path / "my river.png", paint(horizon())))
    with zipfile.ZipFile(io.BytesIO(answer.content)) as archive:
        mask = np.asarray(Image.open(archive.open("my river_mask.png")))
        assert archive.read("summary.csv").splitlines()[1].startswith(b"my river.png,ok")
    assert ((mask > 0) == horizon()).all()


def test_a_scene_is_refused_in_words_until_its_bands_are_named(client, tmp_path):
    scene = write_raster(tmp_path / "lake.tif", reflectance(lake()))
    refused = put(client, scene, model="mndwi")
    assert refused.status_code == 400 and refused.text.startswith("lake.tif: ")
    assert put(client, scene, model="mndwi", bands=",".join(SIX)).status_code == 200


def test_it_reads_and_serves_no_file_that_a_request_names(client, tmp_path):
    scene = write_raster(tmp_path / "private.tif", reflectance(lake()), SIX)
    assert client.get(f"gradio_api/file={scene}").status_code == 403
    assert "choose one of" in put(client, scene, model=str(scene)).text
    band = f"<SimpleSource><SourceFilename>{scene}</SourceFilename></SimpleSource>"
    for name, cause in (("pointer.vrt", "the page takes a photo"), ("pointer.tif", "pointer.tif")):
        (tmp_path / name).write_text(
            f'<VRTDataset rasterXSize="150" rasterYSize="120"><VRTRasterBand dataType="Byte" '
            f'band="1">{band}</VRTRasterBand></VRTDataset>'
        )
        answer = put(client, tmp_path / name)
        assert answer.status_code == 400 and cause in answer.text and "band" not in answer.text


def test_it_is_for_this_computer_alone(client):
    config = client.get("config").json()
    assert client.base_url.host == "127.0.0.1" and config["analytics_enabled"] is False
    assert not any("://" in sheet for sheet in config["stylesheets"])
    assert client.get("config", headers={"Host": "another.example"}).status_code == 400


def test_an_upload_over_the_limit_is_refused(client, monkeypatch):
    assert client.get("config").json()["max_file_size"] == 1 << 30
    monkeypatch.setattr("keras_water.page.endpoint.MAX_UPLOAD_BYTES", 1000)
    for body in (bytes(1001), iter([bytes(600)] * 2)):
        assert client.put("predict/large.jpg", content=body).status_code == 413


def test_it_starts_without_keras_and_names_a_port_that_is_taken(python):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        code = f"try: kw.app(port={port})\nexcept ValueError as error: print(error)\n"
        printed = python("-c", f"import keras_water as kw, sys\n{code}print(*sys.modules)")
    assert f"port {port} is taken" in printed and not {"keras", "tensorflow"} & {*printed.split()}
