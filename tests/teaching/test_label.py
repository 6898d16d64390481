import csv
import json
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import keras_water as kw
from keras_water.data.outlines import WATER_NAMES
from keras_water.data.preparation import check, fold_splits, with_splits
from keras_water.errors import InputError, UsageError
from keras_water.teaching.drafts import Draft, Notes
from keras_water.teaching.polygons import outlined, tracing_size
from keras_water.teaching.review import review_order
from tests.inputs import horizon, paint, save, write_video

LOWER_HALF = [[0, 90], [320, 90], [320, 180], [0, 180]]


@pytest.fixture
def drafts(photos, blue_finder, tmp_path):
    return kw.label(photos[0], tmp_path / "set", blue_finder).folder


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes, indent=2))


def correct(path):
    edit(path, shapes=[{"label": "water", "points": LOWER_HALF, "shape_type": "polygon"}])


def drafted(folder):
    return sorted(pair.image.stem for pair in kw.open_dataset(folder).drafts)


def test_drafts_are_the_models_masks_with_their_holes(drafts, photos, blue_finder):
    assert drafted(drafts) == list("abcd")
    for pair in kw.open_dataset(drafts).pairs:
        labels, mask = pair.read()[1] == 1, blue_finder.predict(pair.image).mask
        assert (labels != mask).mean() < 0.012
        assert not labels[150:160, 205:245].any() and labels[-1].all()
        assert pair.image.read_bytes() == (photos[0] / pair.image.name).read_bytes()


@given(st.integers(0, 999), st.integers(200, 1500), st.integers(200, 1500))
def test_polygons_give_back_their_mask(seed, height, width):
    field = np.random.default_rng(seed).normal(size=(6, 6)).astype(np.float32)
    small, whole = (
        cv2.resize(field, size[::-1], interpolation=cv2.INTER_CUBIC) > 0
        for size in (tracing_size((height, width)), (height, width))
    )
    labels = outlined(small, (height, width)).labels((height, width), WATER_NAMES, frozenset(), {})
    assert (labels != whole).mean() < 0.02


def test_a_second_run_keeps_corrections_and_adds_what_is_new(drafts, photos, blue_finder):
    correct(drafts / "images/a.json")
    edit(drafts / "images/b.json", flags={"accepted": True})
    kept = {name: (drafts / f"images/{name}.json").read_bytes() for name in "ab"}
    save(photos[0] / "a.png", paint(horizon()))  # a wiped card uses its names again
    (photos[0] / "c.png").rename(photos[0] / "renamed.png")
    all_dry = replace(blue_finder, runtime=lambda pixels, threads: np.zeros((180, 320), "f4"))
    rows = kw.label(photos[0], drafts, all_dry).rows
    assert {name: (drafts / f"images/{name}.json").read_bytes() for name in "ab"} == kept
    assert drafted(drafts) == ["a-2", "c", "d"]
    assert not any(pair.read()[1].any() for pair in kw.open_dataset(drafts).drafts)
    assert [row["status"] for row in rows] == [*["draft"] * 3, "corrected", "accepted"]


def test_deleting_all_shapes_is_a_correction_even_if_an_earlier_draft_had_none(
    photos, blue_finder, tmp_path
):
    all_dry = replace(blue_finder, runtime=lambda pixels, threads: np.zeros((180, 320), "f4"))
    for model in (all_dry, blue_finder):
        kw.label(photos[0], tmp_path / "set", model)
    edit(tmp_path / "set/images/a.json", shapes=[])
    assert drafted(tmp_path / "set") == list("bcd")


def test_only_what_was_changed_in_cvat_stops_being_a_draft(drafts, blue_finder, photos):
    with zipfile.ZipFile(drafts / "cvat.zip") as archive:
        coco = json.loads(archive.read("annotations/instances_default.json"))
    first = next(entry["id"] for entry in coco["images"] if entry["file_name"] == "a.png")
    shapes = [shape for shape in coco["annotations"] if shape["image_id"] != first][::-1]
    shapes.append({"image_id": first, "category_id": 1, "segmentation": [sum(LOWER_HALF, [])]})  # noqa: RUF017
    (drafts / "instances_default.json").write_text(json.dumps(coco | {"annotations": shapes}))
    rows = kw.label(photos[0], drafts, blue_finder).rows
    assert (rows[-1]["picture"], rows[-1]["status"]) == ("images/a.png", "corrected")
    dataset = kw.open_dataset(drafts)
    assert drafted(drafts) == list("bcd") and not dataset.problems
    assert dataset.without_drafts().pairs[0].read()[1].mean() == pytest.approx(0.5, abs=0.01)


def test_no_score_is_given_on_drafts(drafts, blue_finder, cli):
    with pytest.raises(InputError, match="all its 4 masks are drafts"):
        kw.evaluate(drafts, blue_finder)
    assert "drafts: 4" in cli("inspect", drafts)[1]
    correct(drafts / "images/a.json")
    assert [row["name"] for row in kw.evaluate(drafts, blue_finder).pictures] == ["images/a.png"]
    correct(drafts / "images/b.json")
    checked = check(kw.open_dataset(drafts))
    (dataset,) = with_splits([checked], 0)
    assert len(dataset.pairs) == 4 and [pair.is_draft for pair in dataset.splits["val"]] == [False]
    with pytest.raises(InputError, match="not counting drafts"):
        fold_splits([checked], 2, 0)


def test_drafts_alone_train_a_model_that_has_no_scores(drafts, tmp_path):
    tiny = {"architecture": "water_lite", "size": (64, 64), "epochs": 1, "batch_size": 2}
    run = kw.train(drafts, tmp_path / "run", **tiny)
    assert run.scores == {} and kw.load(run.model).card.scores == {}
    assert run.history[0]["val_water_iou"] is None and run.history[0]["val_loss"] > 0
    with pytest.raises(InputError, match="not the truth"):
        kw.tf_dataset(drafts, "val", size=(64, 64))
    with pytest.raises(InputError, match="not the truth"):
        kw.compare(drafts, ["unet"], tmp_path / "compared")


def test_the_list_starts_with_doubtful_pictures_that_are_unlike_each_other(tmp_path):
    unchanged = outlined(horizon(), (180, 320))
    unchanged = replace(unchanged, drafted=(unchanged.digest,))
    given = {"sure": (0.0, 5), "wall": (0.5, 0), "wall again": (0.45, 0.01), "fog": (0.2, 4)}
    drafts = {
        name: Draft(tmp_path, Notes("", "", doubt, (look, 0)), unchanged)
        for name, (doubt, look) in given.items()
    }
    assert review_order(drafts) == ["wall", "fog", "sure", "wall again"]


def test_turned_photos_videos_and_bad_files_from_the_command_line(cli, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    save(tmp_path / "in/=day one/phone.jpg", np.rot90(paint(horizon())), exif=exif)
    frames = [paint(horizon(60 + 4 * number)) for number in range(6)]
    write_video(tmp_path / "in/boat.mp4", frames, range(0, 3000, 500))
    (tmp_path / "in/broken.jpg").write_bytes(b"nothing")
    status, _, errors = cli("label", tmp_path / "in", "-o", tmp_path / "in/set", "--every", 2)
    assert status == 1 and "broken.jpg: not a readable picture" in errors
    (tmp_path / "in/broken.jpg").unlink()
    assert cli("label", tmp_path / "in", "-o", tmp_path / "in/set", "--every", 2)[0] == 0
    with (tmp_path / "in/set/review.csv").open() as file:
        names = sorted(row["picture"].removeprefix("images/") for row in csv.DictReader(file))
    assert names == ["=day one_phone.jpg", "boat_000000.jpg", "boat_000004.jpg"]
    with Image.open(tmp_path / "in/set/images" / names[0]) as stored:
        assert stored.size == (320, 180) and not stored.getexif()


def test_the_set_needs_a_folder_of_its_own(photos):
    with pytest.raises(UsageError, match="folder of its own"):
        kw.label(photos[0], photos[0])
    assert len(list(photos[0].iterdir())) == 4


def test_the_masks_of_a_partly_labelled_folder_get_no_drafts(photos, blue_finder, tmp_path):
    save(photos[0] / "masks/a.png", photos[1]["a.png"])
    assert drafted(kw.label(photos[0], tmp_path / "set", blue_finder).folder) == list("abcd")
