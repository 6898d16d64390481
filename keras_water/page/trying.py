"""The tab that finds the water in an uploaded file, and explains a place in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from keras_water.errors import WaterError
from keras_water.explain.source import checked_source
from keras_water.extras import require_keras
from keras_water.files.photos import read_photo
from keras_water.files.summary import Row
from keras_water.page.canvas import canvas, line, shown, told
from keras_water.page.desk import DEFAULT, Desk, Found, scene_options
from keras_water.runtime.method import OTSU
from keras_water.scenes.options import SceneOptions
from keras_water.scenes.quicklook import place_in_scene

_THRESHOLDS = [DEFAULT, *(f"0.{tenth}" for tenth in range(1, 10)), OTSU]
_PLACE = 0.04  # half the side of the box that is explained, as a share of the longer side


@dataclass(frozen=True)
class _Tried:
    upload: Path
    model: str
    scenes: SceneOptions
    found: Found


def try_tab(desk: Desk) -> gr.Dropdown:
    """Lays out the tab, and returns its choice of models."""
    tried = gr.State()
    with gr.Row():
        with gr.Column(scale=1, min_width=260):
            upload = gr.File(label="A photo, a video or a scene", height=150, elem_id="try-file")
            model = gr.Dropdown(list(desk.models), value=desk.first, label="Model")
            threshold = gr.Dropdown(_THRESHOLDS, label="Threshold", allow_custom_value=True)
            with gr.Accordion("Bands and scale of a scene", open=False):
                bands = gr.Textbox(label="--bands", placeholder="blue,green,red,nir")
                scale, offset = (gr.Textbox(label=name) for name in ("--scale", "--offset"))
            download = gr.DownloadButton("Download the result", visible=False)
        with gr.Column(scale=3, min_width=300):
            words = gr.HTML(line("Drop a file to see its water."), elem_id="try-words")
            sheet = canvas("try-picture")
            film = gr.Video(
                visible=False, show_label=False, interactive=False, buttons=["download"]
            )
    heat = gr.Image(
        visible=False,
        show_label=False,
        format="png",
        buttons=["fullscreen", "download"],
        elem_id="try-heat",
    )
    outputs = [tried, words, sheet, film, download, heat]

    def find(file: str | None, name: str, cut: str, *stated: Any) -> list[Any]:
        hidden = gr.update(visible=False, value=None)
        if not file:
            return [None, line("Drop a file to see its water."), {}, hidden, hidden, hidden]
        try:
            scenes = scene_options(*stated)
            found = desk.find(file, name, cut or DEFAULT, scenes)
        except (WaterError, OSError) as error:  # it stays in view, as it often names an option
            return [None, line(desk.message(error)), {}, hidden, hidden, hidden]
        moving = found.view.suffix == ".mp4"
        return [
            _Tried(Path(file), name, scenes, found),
            line(_described(found.row) + " Click a place to see its Grad-CAM." * (not moving)),
            {} if moving else shown(read_photo(found.view)[0]),
            gr.update(visible=True, value=found.view) if moving else hidden,
            gr.update(visible=True, value=found.archive),
            hidden,
        ]

    def explain(last: _Tried, click: gr.EventData) -> Any:
        with told(desk):
            figure, name = _explained(desk, last, *click.points[0])
        return gr.update(visible=True, value=figure, label=f"Grad-CAM of {name}", show_label=True)

    changes = [upload.change, model.change, threshold.change, bands.blur, scale.blur, offset.blur]
    changes += [field.submit for field in (bands, scale, offset)]
    asked = [upload, model, threshold, bands, scale, offset]
    gr.on(changes, find, asked, outputs, trigger_mode="always_last")
    sheet.input(explain, tried, heat, show_progress_on=sheet, scroll_to_output=True)
    return model


def _described(row: Row) -> str:
    words = [f"{row['model']} finds water in {row['water_fraction']:.1%} of it"]
    if row.get("water_km2") is not None:
        words.append(f"which is {row['water_km2']:,.2f} km²")
    if row.get("unsure_frames"):
        words.append(f"and is unsure of {row['unsure_frames']} of its {row['frames']} frames")
    if row.get("quality") in ("unsure", "blank"):
        words.append("but it is unsure" if row["quality"] == "unsure" else "but it is blank")
    return ", ".join(words) + "."


def _explained(desk: Desk, last: _Tried, across: float, down: float) -> tuple[Path, str]:
    """The figure for a place, which is given in shares of the view; and the model's name."""
    found = last.found
    height, width = found.row["height"], found.row["width"]
    scene, model = checked_source(last.upload, desk.model(last.model), last.scenes)
    if scene:
        across, down = place_in_scene(
            read_photo(found.view)[0].shape, (height, width), across, down
        )
    half = _PLACE * max(height, width)
    box = across * width - half, down * height - half, 2 * half, 2 * half
    require_keras("Grad-CAM")
    from keras_water.explain.explanation import grad_cam

    grad_cam(last.upload, model, folder := desk.new_folder(), region=box, scenes=last.scenes)
    name = Path(model).name if isinstance(model, str | Path) else last.model
    return next(folder.glob("*_gradcam.png")), name
