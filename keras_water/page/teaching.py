"""The tab in which strokes correct a folder's masks, and become a model."""

import shutil
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import gradio as gr

from keras_water.arrays import LAND, WATER, Array
from keras_water.files.figures import save_figure
from keras_water.files.photos import read_photo
from keras_water.page.canvas import canvas, fitted, line, on_stroke, shown, told
from keras_water.page.desk import Desk
from keras_water.runtime.drawing import overlay, tint
from keras_water.runtime.preprocess import resize, within
from keras_water.teaching.lesson import Lesson
from keras_water.teaching.strokes import Stroke, painted

_INKS = {WATER: (0, 255, 255), LAND: (255, 60, 0)}
_FOLLOWING, _THUMBNAIL, _BRUSH = 6, 240, 0.02


class _View:
    """Draws a lesson's pictures, each of which is decoded once."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self._pixels = lru_cache(4 * _FOLLOWING)(lambda n: fitted(read_photo(lesson.image(n))[0]))

    def name(self, index: int) -> str:
        return self.lesson.names[index % len(self.lesson.names)]

    def first_draft(self) -> int:
        statuses = list(map(self.lesson.status, self.lesson.names))
        return statuses.index("draft") if "draft" in statuses else 0

    def current(self, index: int) -> list[Any]:
        """The index, the canvas and the line above it."""
        lesson, name, count = self.lesson, self.name(index), len(self.lesson.names)
        pixels = self._pixels(name)
        drawn = overlay(pixels, lesson.mask(name, pixels.shape[:2]))
        brushed = painted(lesson.strokes(name), pixels.shape[:2])
        for label, ink in _INKS.items():
            tint(drawn, brushed == label, ink, 0.7)
        done = sum(lesson.status(other) != "draft" for other in lesson.names)
        words = (
            f"{index % count + 1} of {count}: {name} ({lesson.status(name)}; strokes: "
            f"{len(lesson.strokes(name))}). Accepted so far: {done}."
        )
        return [index % count, shown(drawn, name), line(words)]

    def following(self, index: int) -> list[Array]:
        thumbnails = []
        for step in range(1, min(_FOLLOWING + 1, len(self.lesson.names))):
            pixels = self._pixels(name := self.name(index + step))
            size = within(pixels.shape, _THUMBNAIL)
            thumbnails.append(overlay(resize(pixels, size), self.lesson.mask(name, size)))
        return thumbnails


def teach_tab(page: gr.Blocks, desk: Desk, lesson: Lesson, models: gr.Dropdown) -> None:
    """Lays out the tab. A model that is made here joins the choice of `models`."""
    view, index = _View(lesson), gr.State(0)
    with gr.Row():
        with gr.Column(scale=3, min_width=300):
            words, sheet = gr.HTML(elem_id="teach-words"), canvas("teach-picture", _BRUSH)
            with gr.Row():
                back, undo = (gr.Button(text, min_width=60) for text in ("Back", "Undo"))
                accept = gr.Button("Accept", variant="primary", min_width=60)
                onward = gr.Button("Next", min_width=60)
        with gr.Column(scale=1, min_width=260):
            ink = gr.Radio(["water", "land"], value="water", label="Where the mask is wrong, brush")
            width = gr.Slider(0.005, 0.1, _BRUSH, step=0.005, label="Width of the brush")
            others = gr.Gallery(
                label="Coming next",
                columns=2,
                format="jpeg",
                allow_preview=False,
                object_fit="contain",
                buttons=[],
                interactive=False,
                elem_id="teach-others",
            )
    with gr.Row():
        save = gr.Button("Save all drafts")
        make = gr.Button("Make a model for a board", variant="primary")
    outcome = gr.HTML(elem_id="teach-outcome", min_height=60)
    download = gr.DownloadButton("Download the model", visible=False)
    examples = gr.Image(visible=False, show_label=False, buttons=[], elem_id="teach-examples")
    current = [index, sheet, words]

    def paint(name: str, brush: float, stroke: gr.EventData) -> list[Any]:
        with told(desk):
            lesson.paint(stroke.name, Stroke(name == "water", stroke.points, brush))
            return view.current(lesson.names.index(stroke.name))

    def step(by: int, act: Any = lambda name: None) -> Any:
        def done(at: int) -> list[Any]:
            with told(desk):
                act(view.name(at))
                return view.current(at + by)

        return done

    def jump(at: int, chosen: gr.SelectData) -> list[Any]:
        return step(chosen.index + 1)(at)

    def following(at: int) -> Any:
        with told(desk):
            return gr.update(value=view.following(at), selected_index=None)

    def save_all() -> str:
        with told(desk):
            lesson.save()
        return line(f"Saved. `keras-water train {lesson.folder}`, labelme and CVAT can open it.")

    def distil(progress: gr.Progress = gr.Progress()) -> list[Any]:  # noqa: B008
        with told(desk):
            made = lesson.distil(progress=progress)
            desk.offer(made.path)
        folder = desk.new_folder()
        save_figure(made.figure(), figure := folder / "examples.png")
        said = (
            f"Wrote {made.path}, in int8, which you can now choose under Try. Below are pictures "
            "that it did not learn from, before and after."
        )
        return [
            line(said),
            gr.update(visible=True, value=Path(shutil.copy(made.path, folder))),
            gr.update(visible=True, value=figure),
            gr.update(choices=list(desk.models)),
        ]

    in_turn: dict[str, Any] = {"concurrency_id": "lesson", "show_progress": "hidden"}
    on_stroke(sheet, paint, [ink, width], current, **in_turn)
    moves = {back: step(-1), onward: step(1), undo: step(0, lesson.undo)}
    for button, move in (moves | {accept: step(1, lesson.accept)}).items():
        button.click(move, index, current, **in_turn)
    others.select(jump, index, current, **in_turn)
    page.load(lambda: view.current(view.first_draft()), outputs=current, **in_turn)
    sheet.change(following, index, others, show_progress="hidden")
    width.change(lambda brush: gr.update(brush=brush), width, sheet, show_progress="hidden")
    save.click(save_all, outputs=outcome)
    make.click(distil, outputs=[outcome, download, examples, models], show_progress_on=outcome)
    threading.Thread(target=lesson.look_ahead, daemon=True).start()
