"""Asks for a storyboard, checks the spec that it gives, and lets the model repair it a few times."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ..checker.transformers_vlm import TransformersVLM
from ..checker.vlm import VLM
from ..errors import SpecError, TSGError
from ..logic.spec import Spec
from ..media.clip import SAMPLES
from ..models import DEFAULT_MODEL, TimedSpec
from .compose import compose
from .constrained import ConstrainedDecoder, Exchange
from .examples import LESSON, request
from .storyboard import Fault, Storyboard, parse, pattern
from .timing import ADD_TIMING, NoTiming, gives_seconds, require_timing

REPAIRS = 2
_MAX_REPLY_TOKENS = 256


class NoUsableSpec(TSGError):
    """The model's repairs ran out."""


@dataclass(frozen=True)
class Draft:
    spec: Spec
    replies: tuple[str, ...]  # the model's storyboards; the last one gave the spec


class SpecWriter:
    """Writes specs that are satisfiable for a video of this length, on its latent and its checked frames."""

    def __init__(self, vlm: VLM, length: int = 81, fps: float = 16) -> None:
        self._vlm = vlm
        self._seconds = TimedSpec(Spec.parse("true"), length, fps).seconds
        self._frames = (max(DEFAULT_MODEL.latent_frames(length), 2), min(length, SAMPLES))
        self._decoder = ConstrainedDecoder(vlm, LESSON) if isinstance(vlm, TransformersVLM) else None

    def write(self, prompt: str) -> Draft:
        require_timing(prompt)
        seconds = self._seconds if gives_seconds(prompt) else None
        message = request(prompt, seconds)
        history: list[Exchange] = []
        for _ in range(1 + REPAIRS):
            reply = self._ask(message, history, prompt)
            history.append((message, reply))
            try:
                if (board := parse(reply, prompt, self._seconds)) is None:
                    raise NoTiming(
                        f"{self._vlm.name} found no timing in the prompt, and wrote no spec. {ADD_TIMING}"
                    )
                return Draft(self._usable(board, seconds), tuple(reply for _, reply in history))
            except (Fault, SpecError) as error:
                fault = error.message if isinstance(error, SpecError) else str(error)
                message = f"{fault} Write the whole storyboard again. {history[0][0]}"
        raise NoUsableSpec(
            f"{self._vlm.name} wrote no usable spec in {1 + REPAIRS} tries. Its last fault: {fault} "
            "Check the clip's length, simplify the prompt, choose a larger model, or write the spec yourself."
        )

    def _ask(self, message: str, history: Sequence[Exchange], prompt: str) -> str:
        if self._decoder:
            return self._decoder.reply(message, history, pattern(prompt), _MAX_REPLY_TOKENS)
        return self._vlm.generate(message, history=[*LESSON, *history], max_new_tokens=_MAX_REPLY_TOKENS)

    def _usable(self, board: Storyboard, seconds: Fraction | None) -> Spec:
        try:
            return self._checked(compose(board, seconds))
        except SpecError:
            # A short clip has no room to hold each stage for half a second.
            return self._checked(compose(board, seconds, hold=False))

    def _checked(self, text: str) -> Spec:
        spec = Spec.parse(text)
        for frames in self._frames:
            spec.on_grid(frames, self._seconds).require_usable()
        return spec
