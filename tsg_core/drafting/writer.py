"""Reads what it can of a prompt, asks the model for the rest, and lets it repair that a few times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..checker.transformers_vlm import TransformersVLM
from ..checker.vlm import VLM
from ..errors import SpecError, TSGError
from ..language.forms import THEN
from ..language.spec import Spec
from ..language.time_cues import gives_seconds, has_timing
from ..logic.notation import format_formula
from ..models import TimedSpec
from .constrained import ConstrainedDecoder, Exchange
from .examples import LESSON, request
from .reading import read_timing
from .refusals import ADD_TIMING, NO_TIMING_WORDS, NoTiming, require_prompt
from .replies import Fault, lines_of, pattern

REPAIRS = 2
_MAX_REPLY_TOKENS = 256


class NoUsableSpec(TSGError):
    """The model's repairs ran out."""


@dataclass(frozen=True)
class Draft:
    spec: Spec
    replies: tuple[str, ...]  # the model's; there are none if the grammar read the whole prompt
    prompt: str = ""  # to encode with the spec
    warnings: tuple[str, ...] = ()


class SpecWriter:
    """Writes specs that are satisfiable for a video of this length.

    `vlm` may be None for a prompt that `read_timing` reads completely.
    """

    def __init__(self, vlm: VLM | None, length: int = 81, fps: float = 16) -> None:
        self._vlm = vlm
        self._video = TimedSpec(Spec.parse("true"), length, fps)
        self._decoder = ConstrainedDecoder(vlm, LESSON) if isinstance(vlm, TransformersVLM) else None

    def write(self, prompt: str) -> Draft:
        require_prompt(prompt)
        reading = read_timing(prompt)
        # A time that the prompt itself gives and the clip cannot hold is not for the model to repair.
        read = self._usable(reading.lines) if reading.lines else None
        if read and reading.complete:
            return Draft(read, (), reading.prompt)
        history: list[Exchange] = []
        warnings = [] if read or has_timing(prompt) else [NO_TIMING_WORDS]
        try:
            spec = self._completed(reading.prompt, reading.lines, history)
        except (NoTiming, NoUsableSpec) as error:
            if not read:
                raise
            spec = read
            warnings.append(f"The spec may cover only part of the prompt. For the rest: {error}")
        return Draft(spec, tuple(reply for _, reply in history), reading.prompt, tuple(warnings))

    def _completed(self, prompt: str, written: Sequence[str], history: list[Exchange]) -> Spec:
        if self._vlm is None:
            raise NoUsableSpec("This prompt needs a language model. Connect one, or write the spec yourself.")
        message = first = request(prompt, self._video.seconds if gives_seconds(prompt) else None, written)
        for _ in range(1 + REPAIRS):
            reply = self._ask(self._vlm, message, history, prompt)
            history.append((message, reply))
            try:
                if not (lines := lines_of(reply, prompt)):
                    raise NoTiming(f"{self._vlm.name} found no timing in the prompt. {ADD_TIMING}")
                return self._usable(list(dict.fromkeys([*written, *lines])))
            except (Fault, SpecError) as error:
                fault = error.message if isinstance(error, SpecError) else str(error)
                message = f"{fault} Write all your lines again. {first}"
        raise NoUsableSpec(
            f"{self._vlm.name} wrote no usable spec in {1 + REPAIRS} tries. Its last fault: {fault} "
            "Check the clip's length, simplify the prompt, choose a larger model, or write the spec yourself."
        )

    def _ask(self, vlm: VLM, message: str, history: Sequence[Exchange], prompt: str) -> str:
        if self._decoder:
            return self._decoder.reply(message, history, pattern(prompt), _MAX_REPLY_TOKENS)
        return vlm.generate(message, history=[*LESSON, *history], max_new_tokens=_MAX_REPLY_TOKENS)

    def _usable(self, lines: Sequence[str]) -> Spec:
        spec = Spec.parse("\n".join(lines))
        clock = replace(self._video, spec=spec).grid().clock
        for line in spec.requirements:
            # A short clip has no room to hold each phase for half a second, so only their order is kept.
            plain = line.plain
            if (
                plain
                and plain.form is THEN
                and len(plain.subjects) * (clock.run(plain.duration) + 1) > clock.frames
            ):
                in_order = " followed by ".join(map(format_formula, plain.subjects))
                spec = Spec.parse(spec.text.replace(line.source, in_order))
        replace(self._video, spec=spec).grid().require_usable()
        return spec
