import json

import numpy as np
import pytest

import keras_water as kw
from keras_water.errors import UsageError

ACROSS_THE_SIGN = kw.Stroke(water=False, points=[(0.22, 0.25), (0.38, 0.25)], width=0.03)


@pytest.fixture
def lesson(photos, blue_finder):
    return kw.teach(photos[0], blue_finder)


def wrong(lesson, truths):
    return np.array([(lesson.mask(name) != truth).mean() for name, truth in truths.items()])


def test_one_stroke_mends_the_same_mistake_in_every_picture_and_undo_takes_it_back(lesson, photos):
    before = wrong(lesson, photos[1])
    assert (before > 0.09).all()
    lesson.paint("a.png", ACROSS_THE_SIGN)
    assert (wrong(lesson, photos[1]) < before / 3).all()
    lesson.undo("a.png")
    assert (wrong(lesson, photos[1]) == before).all()


def test_a_stroke_is_obeyed_even_against_all_other_evidence(lesson):
    lesson.paint("a.png", kw.Stroke(True, [(0.02, 0.9), (0.5, 0.9)], 0.08))
    lesson.paint("a.png", kw.Stroke(False, [(0.1, 0.9)], 0.01))
    assert not lesson.mask("a.png")[162, 32] and lesson.mask("a.png")[162, 300]


def test_a_lesson_opens_as_it_was_left_without_being_saved(lesson, photos, blue_finder):
    lesson.paint("a.png", ACROSS_THE_SIGN)
    lesson.accept("b.png")
    for folder in (photos[0], lesson.folder):
        again = kw.teach(folder, blue_finder)
        assert again.strokes("a.png") == (ACROSS_THE_SIGN,) and again.names[-1] == "b.png"
        assert sorted(again.names) == sorted(photos[1])
        assert all((again.mask(name) != lesson.mask(name)).mean() < 1e-4 for name in again.names)


def test_an_accepted_mask_stays_until_it_is_reopened_and_saving_writes_the_others(lesson, photos):
    lesson.accept("b.png")
    accepted = lesson.mask("b.png")
    lesson.paint("a.png", ACROSS_THE_SIGN)
    assert (lesson.mask("b.png") == accepted).all()
    with pytest.raises(UsageError, match="was accepted; undo"):
        lesson.paint("b.png", ACROSS_THE_SIGN)
    lesson.undo("b.png")
    lesson.save()
    pairs = kw.open_dataset(lesson.folder).drafts
    assert len(pairs) == 4
    assert all((pair.read()[1] != photos[1][pair.image.name]).mean() < 0.04 for pair in pairs)


def test_a_correction_made_elsewhere_while_the_lesson_is_open_is_kept(lesson):
    files = [lesson.image(name).with_suffix(".json") for name in ("a.png", "b.png")]
    for file in files:
        file.write_text(json.dumps(json.loads(file.read_text()) | {"shapes": []}))
    kept = [file.read_bytes() for file in files]
    with pytest.raises(UsageError, match="corrected in another tool"):
        lesson.paint("a.png", ACROSS_THE_SIGN)
    lesson.save()
    assert [file.read_bytes() for file in files] == kept
    assert not lesson.mask("a.png").any() and not lesson.mask("b.png").any()


@pytest.mark.parametrize("points", [[], [(0.5, 1.5)], [(float("nan"), 0)], [(0.1, 0.2, 0.3)]])
def test_a_stroke_lies_on_the_picture(points):
    with pytest.raises(UsageError):
        kw.Stroke(True, points)


@pytest.mark.full
def test_the_distilled_model_has_learnt_the_lesson(lesson, photos):
    lesson.paint("a.png", ACROSS_THE_SIGN)
    shares = []
    made = lesson.distil(steps=40, progress=lambda share, doing: shares.append(share))
    assert shares == sorted(shares) and len(shares) > 40 and shares[-1] == 1
    model, (name,) = kw.load(made.path), made.examples
    assert name != "a.png" and model.card.precision == "int8" and not model.card.scores
    assert (model.predict(lesson.image(name)).mask != photos[1][name]).mean() < 0.05
