"""What the nodes that judge takes and keep one have in common."""

from collections.abc import Collection, Sequence
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..tsg_core.checker.labels import Labeller
from ..tsg_core.checker.picture import draw_report
from ..tsg_core.checker.report import CANNOT_TELL, Report, Treatment
from ..tsg_core.checker.retry import (
    SEEDS,
    Attempt,
    Judge,
    attempts_to_dict,
    best,
    place_of,
)
from ..tsg_core.checker.speech.listener import Listener
from ..tsg_core.checker.video_qa.profile import Profile
from ..tsg_core.checker.video_qa.questions import parse_questions
from ..tsg_core.checker.vlm import VLM
from ..tsg_core.errors import TSGError
from ..tsg_core.models import TimedSpec
from ..tsg_core.takes.take import Take, Waveform
from ..tsg_core.takes.verdicts import Checked
from .checker import (
    as_labeller,
    present,
    treatment_of,
)
from .host.checking.clips import audio_of_each
from .host.notices import show, tell
from .host.rerun.copies import Rerun
from .host.results.check_panel import show_attempts, show_take
from .host.takes.saving import Spare, adopt_again
from .host.takes.wiring import follow_kept_clips
from .video_question import injection_of

HIDDEN = [io.Hidden.unique_id, io.Hidden.dynprompt, io.Hidden.extra_pnginfo]


def first_seed_input() -> io.Input:
    """For a node that varies the sampler's own seed."""
    tooltip = "The first seed. Connect one Int node both here and to the sampler's seed."
    return io.Int.Input("seed", force_input=True, min=0, max=SEEDS - 1, tooltip=tooltip)


def own_seed_input(tooltip: str) -> io.Input:
    """For a node whose copies have their own noise. It stays fixed, so that what they made can be reused."""
    control = io.ControlAfterGenerate.fixed
    return io.Int.Input(
        "seed", default=0, min=0, max=SEEDS - 1, control_after_generate=control, tooltip=tooltip
    )


def judge_of(
    spec: TimedSpec,
    labeller: Labeller | VLM,
    frames: int = 0,
    unclear: Treatment = CANNOT_TELL,
    questions: str = "",
    profile: Profile | None = None,
    beta: float = -1.0,
    tolerance: float = 0.0,
    speech_model: Listener | None = None,
) -> Judge:
    asked, injection = parse_questions(questions), injection_of(profile, beta)
    return Judge(
        spec, as_labeller(labeller), frames, treatment_of(unclear), tolerance, asked, injection, speech_model
    )


def clips_of(images: Tensor, spec: TimedSpec) -> Sequence[Tensor]:
    """VAE Decode lays the clips of a batch end to end."""
    length = spec.made_length
    if len(images) % length or not len(images):
        raise TSGError(
            f"{len(images)} images do not make whole clips of the spec's length, {length}. Connect "
            "VAE Decode's images directly, and give Temporal Spec the clips' length."
        )
    return list(images.split(length))


def takes_of(images: Tensor, audio: Waveform | None, spec: TimedSpec) -> list[Take]:
    clips = clips_of(images, spec)
    return list(map(Take, clips, audio_of_each(audio, len(clips)) if audio else [None] * len(clips)))


def require_sound_to_hear(inputs: Collection[str]) -> None:
    if "speech_model" in inputs and "audio" not in inputs:
        raise TSGError("The speech model has nothing to hear, so no take could pass. Connect audio.")


def keep_safe(spare: Spare, attempt: Attempt[Tensor], audio: Waveform | None, key: str) -> None:
    spare.keep(attempt, audio)
    if spare.path:
        text = (
            f"If this job stops early, its best clip so far is in the output folder: video/{spare.path.name}"
        )
        show(None, key, {"kind": "info", "text": text})


def finish(
    attempts: Sequence[Attempt[Tensor]],
    take: Take,
    spec: TimedSpec,
    spare: Spare,
    key: str,
    note: str,
    budget: int | None = None,
) -> tuple[list[Any], dict[str, Any]]:
    """The values of `verdict_outputs`, and what the front end and /history get."""
    kept, data = best(attempts), attempts_to_dict(attempts)
    spare.discard()
    spare.metadata.adopt(kept.seed, kept.index)
    show_attempts(None, attempts, place_of(kept, attempts), budget)
    values, shown = conclude(take, spec, kept.report, note, data, key)
    return values, {**shown, "tsg_attempts": [data]}


def conclude(
    take: Take, spec: TimedSpec, report: Report, note: str, data: dict[str, Any], key: str
) -> tuple[list[Any], dict[str, Any]]:
    tell(None, f"{report.headline}: {note}", warn=not report.satisfied, key=key)
    show_take(take.footage(spec.fps), spec, [Checked(report.to_dict())])
    return present(report, draw_report(report, note), data)


class Keeper(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def fingerprint_inputs(cls, **_: object) -> bool:
        """The one method that ComfyUI calls in every job, even for a node that it has cached."""
        adopt_again(cls.hidden.unique_id)
        return False


def expanded(rerun: Rerun, node: Any, loop: object, shown: dict[str, Any]) -> io.NodeOutput:
    """Runs the copies. The last is of the node itself, which goes on with `loop`, and gives its outputs."""
    rerun.change(rerun.upstream.last, earlier=loop)
    graph, links = rerun.expand(len(node.RETURN_TYPES))
    return io.NodeOutput(*links, expand=graph, ui=shown or None)


def on_load() -> None:
    follow_kept_clips()
