"""Answers the editor's requests. They are JSON from a browser, so every field is checked here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, get_args

from ..errors import TSGError
from ..logic.clock import exact
from ..logic.limits import MAX_CHARACTERS
from ..logic.templates import TEMPLATES, Template
from ..models import DEFAULT_MODEL
from . import gestures
from .clauses import Kind
from .document import Document
from .view import BrowserOffsets, Json, view

_FRAMES = {"first": int, "last": int}
_STYLE = {"kind": str, "present": bool}
_GESTURES: dict[str, tuple[Callable[..., gestures.Edit], Mapping[str, type]]] = {
    "create": (gestures.create, {"concept": str, **_STYLE, **_FRAMES}),
    "move": (gestures.move, {"bar": int, **_FRAMES}),
    "switch": (gestures.switch, {"bar": int, **_STYLE}),
    "delete": (gestures.delete, {"bar": int}),
    "alternative": (gestures.alternative, {"bar": int, "concept": str}),
    "rename": (gestures.rename, {"concept": str, "name": str}),
    "template": (gestures.template, {"template": str, "names": list, "replace": bool}),
}
_KEYWORDS = {
    "appears": "cat appears at 2s",
    "leaves": "dog leaves between 4s and 5s",
    "throughout": "in every frame",
    "sometime": "in at least one frame",
    "from": "from 1s to 3s",
    "between": "between 1s and 3s",
    "before": "before 2s",
    "after": "after 2s",
    "at": "at the nearest frame",
    "then": "red then green, in equal shares",
    "no": "no cat before 2s",
    "always": "G[a, b] p: in every frame",
    "eventually": "F[a, b] p: in some frame",
    "hold": "hold[a, b] p: for half a second on end",
    "until": "p U[a, b] q: p holds until q does",
    "next": "X p: in the next frame",
    "not": "!p",
    "and": "p & q",
    "or": "p | q",
    "implies": "p -> q",
    "let": 'let name = "prompt words" as "what to check"',
}


def _field(body: object, name: str, *kinds: type) -> Any:
    value = body.get(name) if isinstance(body, dict) else None
    if type(value) not in kinds or (isinstance(value, list) and not all(isinstance(x, str) for x in value)):
        raise TSGError(f"`{name}` is missing or is not of type {kinds[0].__name__}. Correct it.")
    if name == "kind" and value not in get_args(Kind):
        raise TSGError(f"`kind` must be one of {', '.join(get_args(Kind))}. Correct it.")
    return value


def _document(body: object) -> tuple[Document, int]:
    text, length = _field(body, "text", str), _field(body, "length", int)
    fps = exact(_field(body, "fps", float, int), "fps")
    if len(text) > MAX_CHARACTERS:
        raise TSGError(
            f"The spec has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. Shorten it."
        )
    return Document(text, DEFAULT_MODEL.clock(length, fps)), length


def _view(document: Document, length: int) -> Json:
    return view(document, length)


def answer_view(body: object) -> Json:
    return _view(*_document(body))


def answer_edit(body: object) -> Json:
    document, length = _document(body)
    gesture = _field(body, "gesture", dict)
    if (action := _field(gesture, "action", str)) not in _GESTURES:
        raise TSGError(f"`action` must be one of {', '.join(_GESTURES)}. Correct it.")
    perform, fields = _GESTURES[action]
    edit = perform(document, **{name: _field(gesture, name, kind) for name, kind in fields.items()})
    offsets = BrowserOffsets(document.text)
    return {
        "changes": [{"span": offsets(span), "insert": insert} for span, insert in edit.changes],
        "bar": edit.bar,
        "view": _view(edit.document, length),
    }


def answer_vocabulary() -> Json:
    """The words to complete, and the templates with a view each for their thumbnails."""
    return {
        "keywords": [{"word": word, "meaning": meaning} for word, meaning in _KEYWORDS.items()],
        "templates": [
            {
                **{name: getattr(template, name) for name in ("id", "title", "roles", "weak")},
                "view": answer_view({"text": _with_lanes_in_order(template), "length": 81, "fps": 16}),
            }
            for template in TEMPLATES
        ],
    }


def _with_lanes_in_order(template: Template) -> str:
    names = [f"role{index}" for index in range(len(template.roles))]
    return "".join(f'let {name} = "{name}"\n' for name in names) + template.text(names)
