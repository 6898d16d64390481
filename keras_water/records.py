"""Dataclasses from parsed JSON or TOML, with each field checked against its annotation."""

import dataclasses
import difflib
from collections.abc import Iterable
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

Record = TypeVar("Record")


def suggestion(word: str, known: Iterable[str]) -> str:
    """Says which of the `known` words a mistyped one was meant to be, or lists them all."""
    words = sorted(known)
    nearest = difflib.get_close_matches(word, words, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(words)}"


def checked_fields(kind: Any, fields: Any) -> dict[str, Any]:
    """Converts `fields` to the types that the dataclass `kind` declares.

    Raises:
        ValueError: naming the key that is unknown, or whose value has the wrong type.
    """
    if not isinstance(fields, dict):
        raise ValueError(f"expected a table of keys, not {fields!r:.40}")
    hints = get_type_hints(kind)
    checked = {}
    for key, value in fields.items():
        if key not in hints:
            raise ValueError(f"unknown key '{key}'; {suggestion(key, hints)}")
        try:
            checked[key] = _convert(value, hints[key])
        except TypeError:
            wanted = hints[key].__name__ if type(hints[key]) is type else str(hints[key])
            wanted = wanted.replace("typing.Literal", "one of ")
            raise ValueError(f"'{key}' must be {wanted}, not {value!r:.40}") from None
    return checked


def from_fields(kind: type[Record], fields: Any) -> Record:
    """Builds the dataclass `kind` from checked `fields`."""
    return kind(**checked_fields(kind, fields))


def _convert(value: Any, hint: Any) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Any or type(value) is hint or (origin is Literal and value in parts):
        return value
    if hint is float and type(value) is int:
        return float(value)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return from_fields(hint, value)
    if origin in (Union, UnionType):  # only the first of its kinds may need converting
        return value if type(value) in parts else _convert(value, parts[0])
    if origin is dict and isinstance(value, dict):
        return {key: _convert(item, parts[1]) for key, item in value.items()}
    if origin is tuple and isinstance(value, list | tuple):
        hints = parts[:1] * len(value) if parts[-1] is ... else parts
        if len(hints) == len(value):
            return tuple(map(_convert, value, hints))
    raise TypeError(hint)
