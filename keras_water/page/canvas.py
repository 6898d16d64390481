"""A picture to click and to brush on. Gradio's editor would send whole layers for each stroke."""

import base64
import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any
from uuid import uuid4

import cv2
import gradio as gr

from keras_water.arrays import Array
from keras_water.errors import WaterError
from keras_water.page.desk import Desk
from keras_water.runtime.preprocess import resize
from keras_water.teaching.polygons import tracing_size

_TEMPLATE = '<div class="sheet"><img alt="The picture"><canvas></canvas></div>'
_STYLE = """
.sheet { position: relative; width: fit-content; margin: auto; }
img { display: block; margin: 0; max-width: 100%; max-height: 62vh; }
canvas { position: absolute; inset: 0; width: 100%; height: 100%; opacity: .6; cursor: crosshair; }
"""


def canvas(name: str, brush: float = 0.0) -> gr.HTML:
    """Its `input` event has the `points` of a stroke, and the `name` of the picture under it."""
    script = files(__package__).joinpath("canvas.js").read_text()
    return gr.HTML(
        html_template=_TEMPLATE, css_template=_STYLE, js_on_load=script, elem_id=name, brush=brush
    )


def on_stroke(sheet: Any, call: Callable[..., Any], inputs: Any, outputs: Any, **more: Any) -> None:
    """Every stroke counts, however fast they come."""
    sheet.input(call, inputs, outputs, trigger_mode="multiple", **more)


def fitted(pixels: Array) -> Array:
    """A picture at the size at which it is shown, which is that of its polygons."""
    return resize(pixels, tracing_size(pixels.shape[:2]))


def shown(pixels: Array, name: str = "") -> dict[str, str]:
    """A canvas's value for these pixels. No two are equal, so each clears the ink."""
    content = cv2.imencode(".jpg", cv2.cvtColor(fitted(pixels), cv2.COLOR_RGB2BGR))[1]
    source = f"data:image/jpeg;base64,{base64.b64encode(content.data).decode()}"
    return {"source": source, "name": name, "turn": uuid4().hex}


def line(text: str) -> str:
    """Text for a `gr.HTML`. A file's name in it stays text."""
    return f"<p>{html.escape(text)}</p>"


@contextmanager
def told(desk: Desk) -> Iterator[None]:
    """Shows an error that the user can put right."""
    try:
        yield
    except (WaterError, OSError) as error:
        raise gr.Error(html.escape(desk.message(error)), print_exception=False) from error
