"""The tab that sets up a gauge or a boat's bow by pointing, and gives the command for it."""

import shlex
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import gradio as gr
import numpy as np

from keras_water.arrays import WATER, Array
from keras_water.errors import InputError
from keras_water.files.photos import read_photo, write_picture
from keras_water.files.suffixes import kind_of
from keras_water.models.loading import load
from keras_water.page.canvas import canvas, line, on_stroke, shown, told
from keras_water.page.desk import Desk
from keras_water.runtime.drawing import tint
from keras_water.runtime.presets import PHOTO_MODEL, VIDEO_MODEL
from keras_water.tasks.track import track
from keras_water.teaching.strokes import Stroke, painted
from keras_water.video.drawing import annotate_frame, annotate_gauge
from keras_water.video.frames import file_frames
from keras_water.video.gauge import Gauge
from keras_water.video.options import VideoOptions

_GAUGE, _BOW = "a gauge", "the boat's bow"
_BRUSH, _INK, _BOW_FILE = 0.08, (255, 60, 0), "bow.png"
_START = "Drop a photo or a video from the camera."


@dataclass(frozen=True)
class _Site:
    """A camera's view, and the clicks and strokes on it."""

    name: str
    is_video: bool
    pixels: Array = field(repr=False)
    ends: tuple[tuple[int, int], ...] = ()
    strokes: tuple[Stroke, ...] = ()


def measure_tab(desk: Desk) -> None:
    """Lays out the tab."""
    state = gr.State()
    with gr.Row():
        with gr.Column(scale=1, min_width=260):
            upload = gr.File(label="A photo or a video", height=150, elem_id="measure-file")
            job = gr.Radio([_GAUGE, _BOW], value=_GAUGE, label="Mark")
            with gr.Row() as heights:
                low = gr.Number(0, label="First point's height", min_width=100)
                high = gr.Number(1, label="Second point's height", min_width=100)
            undo = gr.Button("Undo")
        with gr.Column(scale=3, min_width=300):
            words = gr.HTML(line(_START), elem_id="measure-words")
            sheet = canvas("measure-picture")
            command = gr.Textbox(
                label="The command", buttons=["copy"], interactive=False, elem_id="measure-command"
            )
            download = gr.DownloadButton(f"Download {_BOW_FILE}", visible=False)
    asked, outputs = [state, job, low, high], [state, words, sheet, command, download]

    def show(site: _Site | None, what: str, first: float | None, second: float | None) -> list[Any]:
        drawn, said, flags, file = None, _START, None, None
        with told(desk):
            if site and what == _GAUGE:
                drawn, said, flags = _gauge(desk, site, first, second)
            elif site:
                drawn, said, flags, file = _bow(desk, site)
        return [
            site,
            line(said),
            {} if drawn is None else shown(drawn),
            shlex.join(["keras-water", "predict", *flags, "-o", "out"]) if flags else "",
            gr.update(visible=file is not None, value=file),
        ]

    def opened(file: str | None, _: _Site | None, *rest: Any) -> list[Any]:
        with told(desk):
            return show(_open(desk.checked(file)) if file else None, *rest)

    def marked(
        site: _Site, what: str, first: float, second: float, mark: gr.EventData
    ) -> list[Any]:
        if what == _BOW:
            site = replace(site, strokes=(*site.strokes, Stroke(True, mark.points, _BRUSH)))
        else:
            x, y = np.rint(np.multiply(mark.points[0], site.pixels.shape[1::-1])).astype(int)
            site = replace(site, ends=(*site.ends[: len(site.ends) % 2], (int(x), int(y))))
        return show(site, what, first, second)

    def undone(site: _Site | None, what: str, *rest: Any) -> list[Any]:
        if site:
            kept: Any = {"strokes": site.strokes[:-1]} if what == _BOW else {"ends": site.ends[:-1]}
            site = replace(site, **kept)
        return show(site, what, *rest)

    def switched(what: str) -> list[Any]:
        return [gr.update(brush=_BRUSH * (what == _BOW)), gr.update(visible=what == _GAUGE)]

    in_turn: dict[str, Any] = {"concurrency_id": "measure", "show_progress": "hidden"}
    upload.change(opened, [upload, *asked], outputs, **in_turn)
    on_stroke(sheet, marked, asked, outputs, **in_turn)
    undo.click(undone, asked, outputs, **in_turn)
    job.change(switched, job, [sheet, heights], **in_turn).then(show, asked, outputs, **in_turn)
    gr.on([low.change, high.change], show, asked, outputs, trigger_mode="always_last", **in_turn)


def _open(path: Path) -> _Site:
    name = f"./{path.name}" if path.name.startswith("-") else path.name
    if kind_of(path) != "video":
        return _Site(name, False, read_photo(path)[0])
    with closing(file_frames(path)) as frames:
        for frame in frames:
            return _Site(name, True, frame.rgb())
    raise InputError(f"{path}: holds no frames")


def _read(desk: Desk, site: _Site, usual: str, options: VideoOptions) -> tuple[Any, list[str]]:
    """The first frame's result by the model that the command will use, and the flag for that."""
    chosen = desk.model(desk.first)
    (result,) = track([site.pixels], load(chosen or usual, desk.threads), options)
    return result, ["--model", str(chosen)] * isinstance(chosen, str | Path)


def _gauge(
    desk: Desk, site: _Site, first: float | None, second: float | None
) -> tuple[Array, str, list[str] | None]:
    if len(site.ends) < 2 or first is None or second is None or first == second:
        drawn = site.pixels.copy()
        for end in site.ends:
            cv2.circle(drawn, end, 2 + max(drawn.shape) // 200, _INK, cv2.FILLED)
        steps = (
            "Click a point of known height on the staff, wall or bank, below the water if you can.",
            "Click a second point of known height, above the water.",
            "Give the two points their heights, which must differ.",
        )
        return drawn, steps[len(site.ends)], None
    gauge = Gauge((*site.ends[0], first), (*site.ends[1], second))
    usual = VIDEO_MODEL if site.is_video else PHOTO_MODEL
    result, flags = _read(desk, site, usual, VideoOptions(gauge=gauge))
    level, quality = result.level, result.level_quality
    said = "There is no reading" if level is None else f"The level is {level:g}"
    numbers = ",".join(f"{number:.10g}" for number in (*gauge.first, *gauge.second))
    drawn = annotate_gauge(site.pixels, gauge, level, quality, "")
    return (
        drawn,
        f"{said} ({quality.replace('_', ' the ')}).",
        [site.name, "--gauge", numbers, *flags],
    )


def _bow(desk: Desk, site: _Site) -> tuple[Array, str, list[str] | None, Path | None]:
    if not site.strokes:
        return site.pixels, "Paint over all of your own boat that is in view.", None, None
    bow = painted(site.strokes, site.pixels.shape[:2]) == WATER
    result, flags = _read(desk, site, VIDEO_MODEL, VideoOptions(bow=bow))
    drawn = annotate_frame(site.pixels, result.mask, result.record)
    tint(drawn, bow, _INK, 0.5)
    write_picture(file := desk.new_folder() / _BOW_FILE, bow.view(np.uint8) * np.uint8(255))
    said = (
        f"Water fills {result.water_fraction:.0%} of the view. Obstacles: {len(result.obstacles)}. "
        f"The status is {result.status}."
    )
    return drawn, said, [site.name if site.is_video else "VIDEO", "--bow", _BOW_FILE, *flags], file
