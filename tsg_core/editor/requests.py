"""Answers the editor's requests. They are JSON from a browser, so every field is checked here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, get_args

from ..chain.duration import whole_of
from ..chain.links import lay_out
from ..errors import TSGError
from ..language.limits import MAX_CHARACTERS
from ..language.spec import Spec
from ..logic.clock import Clock, exact
from ..logic.templates import TEMPLATES, Template
from ..models import DEFAULT_MODEL, TimedSpec, model_named
from . import blocks, cutting, gestures, lanes, picker, vocabulary
from .changes import difference
from .clauses import Kind
from .document import Document
from .edits import Edited
from .view import BrowserOffsets, Json, view

_FRAMES = {"first": int, "last": int}
_STYLE = {"kind": str, "present": bool}
_GESTURES: dict[str, tuple[Callable[..., Edited], Mapping[str, type]]] = {
    "create": (gestures.create, {"concept": str, **_STYLE, **_FRAMES}),
    "move": (gestures.move, {"bar": int, **_FRAMES}),
    "switch": (gestures.switch, {"bar": int, **_STYLE}),
    "delete": (gestures.delete, {"bar": int}),
    "delete_phase": (gestures.delete_phase, {"bar": int}),
    "alternative": (gestures.alternative, {"bar": int, "concept": str}),
    "sentence": (blocks.add, {"words": str, **_FRAMES}),
    "reword": (blocks.reword, {"bar": int, "words": str}),
    "split": (cutting.split, {"bar": int, "frame": int}),
    "merge": (cutting.merge, {"bar": int}),
    "swap": (cutting.swap, {"bar": int}),
    "rename": (lanes.rename, {"concept": str, "name": str}),
    "delete_lane": (lanes.delete, {"concept": str}),
    "template": (picker.template, {"template": str, "names": list, "replace": bool}),
}
_OPTIONAL = {"create": "only", "move": "joined"}  # each is true or false


def _field(body: object, name: str, *kinds: type) -> Any:
    value = body.get(name) if isinstance(body, dict) else None
    if type(value) not in kinds or (isinstance(value, list) and not all(isinstance(x, str) for x in value)):
        raise TSGError(f"`{name}` is missing or is not of type {kinds[0].__name__}. Correct it.")
    if name == "kind" and value not in get_args(Kind):
        raise TSGError(f"`kind` must be one of {', '.join(get_args(Kind))}. Correct it.")
    return value


def _optional(body: object, name: str, default: Any) -> Any:
    is_given = isinstance(body, dict) and body.get(name) is not None
    return _field(body, name, type(default)) if is_given else default


class _Video(NamedTuple):
    clock: Clock
    length: int  # the frames that will really be made
    joins: list[float]  # in seconds


def _video(body: object) -> _Video:
    length, fps = _field(body, "length", int), exact(_field(body, "fps", float, int), "fps")
    model = model_named(_optional(body, "model", DEFAULT_MODEL.name))
    clock = model.clock(length, fps)
    duration = isinstance(body, dict) and body.get("duration") and _field(body, "duration", float, int)
    if duration:
        clip = TimedSpec(Spec.read(_text(body), _optional(body, "prompt", "")), length, float(fps), model)
        timed, ends = whole_of(clip, float(exact(duration, "The duration")))
        links, clock = lay_out(timed, clip.made_length, model.overlap, ends)
    elif chain := _optional(body, "chain", {}):
        timed = TimedSpec(Spec.read(""), length, float(fps), model)
        links, clock = lay_out(timed, _field(chain, "clip_length", int), _field(chain, "overlap", int))
    else:
        return _Video(clock, model.rounded(length), [])
    return _Video(clock, timed.length, [float(clock.time(link.adds[-1])) for link in links[:-1]])


def _text(body: object) -> str:
    text: str = _field(body, "text", str)
    if len(text) > MAX_CHARACTERS:
        raise TSGError(
            f"The spec has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. Shorten it."
        )
    return text


def _prompts(body: object) -> list[str]:
    prompts: list[str] = _optional(body, "prompts", [])
    if sum(map(len, prompts)) > MAX_CHARACTERS:
        raise TSGError(f"The limit for `prompts` is {MAX_CHARACTERS:,} characters in all. Leave them out.")
    return prompts


def _read(body: object) -> tuple[Document, _Video]:
    text, video = _text(body), _video(body)
    return Document(text, video.clock, _optional(body, "prompt", "")), video


def _changes(old: str, new: str) -> list[Json]:
    return BrowserOffsets(old).changes([difference(old, new)] if old != new else [])


def answer_view(body: object) -> Json:
    document, video = _read(body)
    return view(document, video.length, _prompts(body), video.joins)


def answer_edit(body: object) -> Json:
    document, video = _read(body)
    gesture = _field(body, "gesture", dict)
    if (action := _field(gesture, "action", str)) not in _GESTURES:
        raise TSGError(f"`action` must be one of {', '.join(_GESTURES)}. Correct it.")
    perform, fields = _GESTURES[action]
    arguments = {name: _field(gesture, name, kind) for name, kind in fields.items()}
    if flag := _OPTIONAL.get(action):
        arguments[flag] = _optional(gesture, flag, False)
    edit = perform(document, **arguments)
    return {
        "changes": _changes(document.text, edit.document.text),
        "promptChanges": _changes(document.prompt, edit.document.prompt),
        "bar": edit.bar,
        "notice": edit.notice,
        "view": view(edit.document, video.length, _prompts(body), video.joins),
    }


def answer_vocabulary() -> Json:
    """The words to complete, the forms for the help, and the templates with their thumbnails."""
    return {
        "keywords": vocabulary.keywords(),
        "forms": vocabulary.forms(),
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
