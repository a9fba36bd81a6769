"""The paper's protocol (Appendix E.6): one JSON reply for each frame, about all concepts together."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from PIL import Image

from ..errors import TSGError
from ..language.folding import fold_label, fold_name
from ..language.words import FILLERS
from ..media.clip import Clip
from .labels import LABEL_NAMES, Label, Labels, Progress, Subject, Trace, each_frame
from .vlm import VLM

RETRIES = 2
_PRESENCE = {word: label for label, word in LABEL_NAMES.items()}
_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_WORD = re.compile(r"[^\s,;:.()]+")

_OPENING = (
    "This picture is one still from a video that may be computer-made. Fill in the form below from what the "
    "picture itself shows, and guess nothing about earlier or later moments."
)
_PRESENCE_RULE = (
    'Give each of these keys one word: "present" if you can make out the thing or any piece of it, "absent" '
    'if you are sure it is not in the picture, or "unclear" if you cannot tell.'
)
_STATE_RULE = (
    "Give each of these keys a list of those of its options that the picture shows, copied exactly. Several "
    'may apply at once. Write [] if you are sure that none does. Write ["unclear"], with nothing else in the '
    "list, if the subject is between two options or hard to make out."
)
_CLOSING = "Your whole reply must be one JSON object with those keys."


class ProtocolError(TSGError):
    """A frame got no valid reply. `replies` holds what the model said."""

    def __init__(self, message: str, replies: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.replies = tuple(replies)


class InvalidReply(ValueError):
    """The message tells the model what to correct."""


@dataclass(frozen=True)
class Form:
    """The fields of a reply. Things are named by their descriptions: a concept's name may hint at timing."""

    presence: tuple[str, ...]
    states: Mapping[str, tuple[str, ...]]  # each field's options

    @classmethod
    def for_subjects(cls, subjects: Sequence[Subject]) -> "Form":
        """Descriptions that each add something to words they share are states of one entity."""
        # Sorted, because the order in which a spec mentions things often is their schedule.
        things = sorted({fold_name(subject.description) for subject in subjects})
        words = {thing: [w for w in _WORD.findall(thing) if w not in FILLERS] for thing in things}
        states: dict[str, tuple[str, ...]] = {}
        vocabulary = sorted({word for thing in things for word in words[thing]})
        for word in sorted(vocabulary, key=lambda word: -sum(word in words[thing] for thing in things)):
            group = tuple(thing for thing in things if word in words[thing] and len(words[thing]) > 1)
            if len(group) > 1:
                entity = [shared for shared in words[group[0]] if all(shared in words[t] for t in group)]
                states[f"state of {' '.join(entity)}"] = group
                things = [thing for thing in things if thing not in group]
        return cls(tuple(things), states)

    @property
    def prompt(self) -> str:
        parts = [_OPENING]
        if self.presence:
            parts.append("\n".join([_PRESENCE_RULE, *(f"- {_quoted(key)}" for key in self.presence)]))
        if self.states:
            fields = (f"- {_quoted(key)}, options: {_quoted(group)}" for key, group in self.states.items())
            parts.append("\n".join([_STATE_RULE, *fields]))
        return "\n\n".join([*parts, _CLOSING])

    def parse(self, reply: str) -> dict[str, Label]:
        """Each thing's label. An omitted field is unclear, and an unknown one is ignored."""
        found: dict[str, Label] = {}
        for key, value in _fields(reply):
            for thing, label in self._read(fold_name(key), value).items():
                if found.setdefault(thing, label) != label:
                    raise InvalidReply(f"it gives two different answers for {_quoted(thing)}")
        if not found:
            raise InvalidReply(f"it has none of the keys {_quoted([*self.presence, *self.states])}")
        things = [*self.presence, *(thing for group in self.states.values() for thing in group)]
        return {thing: found.get(thing) for thing in things}

    def _read(self, key: str, value: object) -> Mapping[str, Label]:
        if key in self.presence:
            if not isinstance(value, str) or fold_label(value) not in _PRESENCE:
                raise InvalidReply(f"{_quoted(key)} must be one of the words {_quoted(list(_PRESENCE))}")
            return {key: _PRESENCE[fold_label(value)]}
        if key == "state" and len(self.states) == 1:
            (key,) = self.states
        if key not in self.states:
            return {}
        options = self.states[key]
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            chosen = set(map(fold_name, value))
            if chosen == {"unclear"}:
                return dict.fromkeys(options)
            if chosen <= set(options):
                return {option: option in chosen for option in options}
        raise InvalidReply(
            f'{_quoted(key)} must be a list drawn from {_quoted(options)}, or just ["unclear"]'
        )


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _fields(reply: str) -> tuple[tuple[str, object], ...]:
    """The reply's keys and values, repeats included."""
    fenced = _FENCE.fullmatch(reply.strip())
    try:
        fields = json.loads(fenced[1] if fenced else reply, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, tuple):
        raise InvalidReply("it is not one JSON object")
    return fields


@dataclass(frozen=True)
class JSONLabeller:
    vlm: VLM
    joint = True

    @property
    def name(self) -> str:
        return f"{self.vlm.name} (JSON replies)"

    @property
    def identity(self) -> str:
        return f"json 2 {self.vlm.identity}"

    def label(self, clip: Clip, subjects: Sequence[Subject], progress: Progress | None = None) -> Labels:
        form = Form.for_subjects(subjects)
        frames = zip(each_frame(clip, progress), clip.indices, strict=True)
        labels, replies = zip(*(self._ask(form, frame, index) for frame, index in frames), strict=True)
        things = {subject.name: fold_name(subject.description) for subject in subjects}
        return Labels({name: Trace(tuple(row[t] for row in labels)) for name, t in things.items()}, replies)

    def _ask(self, form: Form, frame: Image.Image, index: int) -> tuple[dict[str, Label], list[str]]:
        history: list[tuple[str, str]] = []
        prompt = form.prompt
        # The paper's 256 tokens, and more for a form that would not fit in them.
        budget = max(256, len(_quoted([form.presence, form.states])))
        for _ in range(1 + RETRIES):
            reply = self.vlm.generate(prompt, [frame], history=tuple(history), max_new_tokens=budget)
            history.append((prompt, reply))
            try:
                return form.parse(reply), [reply for _, reply in history]
            except InvalidReply as error:
                fault = str(error)
                prompt = f"That reply cannot be used: {fault}. Send the corrected JSON object, and only that."
        raise ProtocolError(
            f"{self.vlm.name} gave no valid reply for frame {index} in {1 + RETRIES} tries: {fault}. Use the "
            f"probabilities protocol or a larger model. Its replies: {_quoted([r for _, r in history])}",
            [reply for _, reply in history],
        )
