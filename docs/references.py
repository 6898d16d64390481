"""A MkDocs hook that fills the reference pages from the code, without importing Keras."""

import ast
import html
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from typer.main import get_command

import keras_water
from keras_water.cli.app import app


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Replaces each `<!-- reference: NAME -->` with that reference."""
    writers = {"commands": _commands, "python": _python, "results": _results, "layers": _layers}
    return re.sub(
        r"<!-- reference: (\w+) -->", lambda found: "\n\n".join(writers[found[1]]()), markdown
    )


def _python() -> Iterator[str]:
    # The package imports its names lazily, so mkdocstrings must be told where each is defined.
    for name in sorted(keras_water.__all__, key=lambda name: (name[0].isupper(), name)):
        yield f"::: keras_water.{keras_water._PUBLIC[name]}.{name}"


def _results() -> Iterator[str]:
    for path in (
        "files.summary.Batch",
        "data.dataset.Dataset",
        "teaching.distilling.Distilled",
        "tasks.label.Drafts",
        "evaluation.scoring.Evaluation",
        "explain.explanation.Explanation",
        "export.exporter.ExportReport",
        "video.tracking.FrameResult",
        "page.server.Page",
        "training.trainer.Run",
        "signing.verification.Verification",
    ):
        yield f"::: keras_water.{path}"


def _layers() -> Iterator[str]:
    source = Path(keras_water.__file__).parent / "layers" / "__init__.py"
    for statement in ast.parse(source.read_text("utf-8")).body:
        if isinstance(statement, ast.ImportFrom):
            for layer in statement.names:
                yield (
                    f"::: keras_water.layers.{layer.name}\n"
                    "    options: {members: false, heading_level: 2}"
                )


def _commands() -> Iterator[str]:
    root: Any = get_command(app)
    for name, command in root.commands.items():
        shown = [parameter for parameter in command.params if not parameter.hidden]
        needed = [_spelling(p, p.opts[-1:]) for p in shown if p.required or _is_argument(p)]
        yield f"## {name}"
        yield _escaped(command.help)
        yield f"```text\n{' '.join(['keras-water', name, *needed])} [OPTIONS]\n```"
        for panel, parameters in groupby(sorted(shown, key=_panel), _panel):
            rows = "\n".join(map(_row, parameters))
            yield f"| {panel or 'Arguments and options'} | Meaning | Default |\n|-|-|-|\n{rows}"


def _panel(parameter: Any) -> str:
    return parameter.rich_help_panel or ""


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _spelling(parameter: Any, flags: list[str]) -> str:
    value = parameter.metavar or parameter.name.upper()
    if _is_argument(parameter):
        return value if parameter.required else f"[{value}]"
    return ", ".join(flags) + ("" if parameter.is_flag else f" {value}")


def _row(parameter: Any) -> str:
    default = parameter.default
    if parameter.required:
        default = "required"
    elif isinstance(default, bool):
        default = "on" if default else "off"
    spelling = _spelling(parameter, [*parameter.opts, *parameter.secondary_opts])
    return f"| `{spelling}` | {_escaped(parameter.help)} | {'' if default is None else default} |"


def _escaped(text: str | None) -> str:
    return html.escape(text or "", quote=False).replace("|", "&#124;")
