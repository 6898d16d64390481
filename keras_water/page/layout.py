"""The page's three tabs."""

import gradio as gr

from keras_water.page.desk import Desk
from keras_water.page.measuring import measure_tab
from keras_water.page.teaching import teach_tab
from keras_water.page.trying import try_tab
from keras_water.teaching.lesson import Lesson

# The system's own fonts, since a theme's would be fetched from Google.
THEME = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
STYLE = """
.gradio-container .main { max-width: 1280px; padding: 8px 12px; }
#try-heat .image-container { overflow-x: auto; padding-top: 30px; }
#try-heat .image-frame { min-width: 900px; }
"""


def page_for(desk: Desk, lesson: Lesson | None) -> gr.Blocks:
    """It opens on the lesson, if there is one."""
    with gr.Blocks(title="keras-water", analytics_enabled=False) as page:
        with gr.Tabs(selected="teach" if lesson else "try"):
            with gr.Tab("Try", id="try"):
                models = try_tab(desk)
            with gr.Tab("Teach", id="teach"):
                if lesson:
                    teach_tab(page, desk, lesson, models)
                else:
                    gr.Markdown(
                        "To teach, start the page on your photos: `keras-water app FOLDER`."
                    )
            with gr.Tab("Measure", id="measure"):
                measure_tab(desk)
        page.load(lambda: gr.update(choices=list(desk.models)), outputs=models)
    return page
