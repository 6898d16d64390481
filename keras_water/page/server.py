"""Starts the page, for this computer alone."""

import os
import sys
import threading
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from typing import Any, Self
from weakref import finalize

from keras_water.arrays import StrPath
from keras_water.errors import UsageError, WaterError
from keras_water.limits import MAX_UPLOAD_BYTES
from keras_water.page.desk import Desk
from keras_water.tasks.teach import teach

_LOOPBACK = "127.0.0.1"
_OPEN: list["Page"] = []


class Page:
    """A page that is being served at `url`, until `close` or the end of a `with` block."""

    def __init__(self, url: str, undo: ExitStack) -> None:
        self.url, self._closed = url, threading.Event()
        undo.callback(self._closed.set)
        self._undo = finalize(self, undo.close)  # at the latest when Python ends

    def wait(self) -> None:
        """Returns on Ctrl-C, or when another thread closes it."""
        with suppress(KeyboardInterrupt):
            while not self._closed.wait(0.5):  # on Windows, only a timed wait can be interrupted
                pass

    def close(self) -> None:
        """Stops serving, and removes the uploads and their results."""
        self._undo()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"keras-water's page at {self.url}"


def app(
    folder: StrPath | None = None,
    model: Any = None,
    *,
    port: int | None = None,
    browser: bool = False,
    threads: int | None = None,
) -> Page:
    """Serves the page on loopback, in place of any earlier one. In a notebook it also shows it.

    Args:
        folder: Photos to teach on, or a set of drafts; see `teach`.
        model: Anything that `load` takes, to offer beside the presets and to teach on.
        port: By default the first that is free, from 7860 on.
        browser: Opens it in the browser.
        threads: How many to use.
    """
    if not find_spec("gradio"):
        raise WaterError('the page needs Gradio: in a checkout, run pip install ".[app]"')
    while _OPEN:
        _OPEN.pop().close()
    lesson = None if folder is None else teach(folder, model, threads=threads)
    with ExitStack() as undo:
        desk = Desk(model, threads)
        undo.callback(desk.close)
        # Gradio serves all that is in this folder, and by default shares it with every other app.
        _set_variable("GRADIO_TEMP_DIR", str(desk.folder), undo)
        from keras_water.page.layout import page_for

        blocks = page_for(desk, lesson)
        undo.callback(blocks.close, verbose=False)
        url = _launch(blocks, desk, port, browser)
        _OPEN.append(Page(url, undo.pop_all()))
    return _OPEN[-1]


def _set_variable(name: str, value: str, undo: ExitStack) -> None:
    if name in os.environ:
        undo.callback(os.environ.update, {name: os.environ[name]})
    undo.callback(os.environ.pop, name, None)
    os.environ[name] = value


def _launch(blocks: Any, desk: Desk, port: int | None, browser: bool) -> str:
    """Each setting is given, since Gradio would otherwise take it from the environment."""
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    from keras_water.page.endpoint import predict_route
    from keras_water.page.layout import STYLE, THEME

    # A site can point its own name at this computer. Colab's proxy, which has a login, needs that.
    hosts = ["*"] if "google.colab" in sys.modules else [_LOOPBACK, "localhost"]
    try:
        blocks.launch(
            server_name=_LOOPBACK,
            server_port=port,
            share=False,
            allowed_paths=[str(desk.folder)],
            max_file_size=MAX_UPLOAD_BYTES,
            app_kwargs={
                "routes": [predict_route(desk)],
                "middleware": [Middleware(TrustedHostMiddleware, allowed_hosts=hosts)],
            },
            ssr_mode=False,
            mcp_server=False,
            num_workers=0,
            run_history=False,
            enable_monitoring=False,
            footer_links=[],
            theme=THEME,
            css=STYLE,
            height=900,
            inbrowser=browser,
            quiet=True,
            prevent_thread_lock=True,
        )
    except OSError as error:
        raise UsageError(f"port {port or 7860} is taken; choose another with --port") from error
    return str(blocks.local_url)
