"""The three jobs in headless Chromium. Set KERAS_WATER_SCREENSHOTS to a folder to keep pictures."""

import os
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import keras_water as kw
from tests.inputs import (
    SIX,
    boat_picture,
    lake,
    reflectance,
    save,
    summary,
    write_raster,
    write_video,
)
from tests.video import sites

pytestmark = pytest.mark.full
SCREENS = {"laptop": {"width": 1366, "height": 768}, "phone": {"width": 390, "height": 844}}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SLOW = {"timeout": 120_000}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for seed in range(5):
        save(folder / f"<b>{seed}.jpg", boat_picture((360, 640), seed)[0])
    with kw.app(folder) as page:
        yield page.url, folder


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(params=SCREENS)
def tab(browser, served, request):
    expect.set_options(timeout=15_000)
    page, elsewhere = browser.new_page(viewport=SCREENS[request.param]), []
    outside = re.compile(rf"^(?!{re.escape(served[0])})https?:")
    page.route(outside, lambda route: (elsewhere.append(route.request.url), route.abort()))
    page.on("pageerror", lambda error: elsewhere.append(str(error)))
    page.goto(served[0])
    yield page
    if folder := os.environ.get("KERAS_WATER_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{request.node.name}.png"), full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.close()
    assert not elsewhere


def brush(tab, name, *points):
    sheet = tab.locator(f"#{name}-picture canvas")
    sheet.scroll_into_view_if_needed()
    box = sheet.bounding_box()
    for number, (x, y) in enumerate(points):
        tab.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=5)
        if not number:
            tab.mouse.down()
    tab.mouse.up()


def drop(tab, name, path):
    tab.get_by_role("tab", name=name.title()).click()
    if (clear := tab.locator(f"#{name}-file").get_by_label("Clear")).count():
        clear.click()
    tab.locator(f"#{name}-file input[type=file]").set_input_files(path)


def press(tab, text):
    tab.get_by_role("button", name=text, exact=True).click()


def downloaded(tab, text):
    with tab.expect_download() as download:
        tab.get_by_text(text).click()
    return download.value.path()


def test_try(tab, tmp_path):
    words, pixels = tab.locator("#try-words"), boat_picture((360, 640))[0]
    drop(tab, "try", write_video(tmp_path / "boat.mp4", [pixels] * 3, (0, 40, 80)))
    expect(tab.locator("video")).to_be_visible()
    drop(tab, "try", write_raster(tmp_path / "lake.tif", reflectance(lake())))
    expect(words).to_contain_text("lake.tif: its 6 bands have no names")
    tab.get_by_text("Bands and scale").click()
    tab.get_by_label("--bands").fill(",".join(SIX))
    tab.keyboard.press("Enter")
    expect(words).to_contain_text("multispectral finds water")
    tab.get_by_label("Model", exact=True).click()
    tab.get_by_role("option", name="mndwi").click()
    expect(words).to_contain_text("mndwi finds water in 26.1% of it, which is 0.47 km²")
    tab.get_by_label("Threshold").click()
    tab.get_by_role("option", name="0.9").click()
    expect(words).to_contain_text("in 0.0% of it")
    tab.reload()
    drop(tab, "try", photo := save(tmp_path / "river.png", pixels))
    expect(words).to_contain_text(f"{kw.load().predict(photo).water_fraction:.1%}")
    assert "river_mask.png" in zipfile.ZipFile(downloaded(tab, "Download the result")).namelist()
    brush(tab, "try", (0.5, 0.8))
    expect(tab.locator("#try-heat img")).to_be_visible(**SLOW)


def test_teach(tab, served):
    words = tab.locator("#teach-words")
    expect(words).to_contain_text("(draft; strokes: 0)")
    name = re.search(r"<b>\d\.jpg", words.inner_text())[0]
    expect(tab.locator("#teach-others img")).to_have_count(4)
    tab.get_by_label("land").check()
    brush(tab, "teach", (0.1, 0.9), (0.4, 0.9))
    brush(tab, "teach", (0.6, 0.9), (0.9, 0.9))
    expect(words).to_contain_text("strokes: 2")
    press(tab, "Undo")
    expect(words).to_contain_text("strokes: 1")
    tab.reload()
    expect(words).to_contain_text(f"{name} (draft; strokes: 1)")
    press(tab, "Accept")
    expect(words).not_to_contain_text(name)
    pairs = {pair.image.name: pair for pair in kw.open_dataset(served[1] / "taught").pairs}
    assert not pairs[name].is_draft and not pairs[name].read()[1][324, 70:250].any()
    for _ in range(2):
        place = int(words.inner_text().split()[0])
        tab.wait_for_timeout(1000)
        tab.locator("#teach-others img").nth(1).click()
        expect(words).to_contain_text(f"{(place + 1) % 5 + 1} of 5")


@pytest.mark.parametrize("tab", ["laptop"], indirect=True)
def test_making_a_model(tab, served, monkeypatch):
    monkeypatch.setattr(kw.Lesson.distil, "__defaults__", (None, 20, print))
    press(tab, "Make a model for a board")
    expect(tab.locator("#teach-outcome")).to_contain_text(re.compile(r"training - \d"), **SLOW)
    expect(tab.locator("#teach-examples img")).to_have_count(1, **SLOW)
    made = served[1] / "taught/model-1.tflite"
    assert downloaded(tab, "Download the model").read_bytes() == made.read_bytes()
    assert kw.load(made).card.precision == "int8"


def test_measure(tab, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words, command = tab.locator("#measure-words"), tab.locator("#measure-command textarea")
    pixels = boat_picture((360, 640))[0]
    drop(tab, "measure", write_video(tmp_path / "boat.mp4", [pixels] * 3, (0, 40, 80)))
    expect(words).to_contain_text("Click a point")
    tab.get_by_label("the boat's bow").check()
    expect(words).to_contain_text("Paint over")
    brush(tab, "measure", (0.3, 0.95), (0.7, 0.95))
    expect(words).to_contain_text("Water fills")
    shutil.copy(downloaded(tab, "Download bow.png"), "bow.png")
    assert cli(*shlex.split(command.input_value())[1:])[0] == 0

    tab.get_by_label("a gauge").check()
    row = (sites.LOW + sites.HIGH) / 2
    drop(tab, "measure", save(tmp_path / "the staff's.png", next(sites.photos(sites.staff, [row]))))
    expect(words).to_contain_text("Click a point")
    tab.get_by_label("Second point's height").fill("2")
    for y, then in ((sites.LOW, "second point"), (sites.HIGH, "The level is")):
        brush(tab, "measure", (sites.X / sites.WIDTH, y / sites.HEIGHT))
        expect(words).to_contain_text(then)
    level = float(re.search(r"level is ([\d.]+)", words.inner_text())[1])
    assert cli(*shlex.split(command.input_value())[1:])[0] == 0
    assert np.allclose(level, 1, atol=0.04) and float(summary(Path("out"))[-1]["level"]) == level
