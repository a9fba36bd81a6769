"""TSG Retake, which redraws a span of a finished take and keeps the rest."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..tsg_core.chain import Part
from ..tsg_core.checker.retry import (
    Attempt,
    attempts_to_dict,
)
from ..tsg_core.errors import TSGError
from ..tsg_core.models import TimedSpec
from ..tsg_core.takes.retaking import Retaking
from ..tsg_core.takes.spans import steps_of
from ..tsg_core.takes.take import Take, Waveform
from .checker import (
    checking_inputs,
    question_inputs,
    speech_inputs,
    tolerance_input,
    verdict_outputs,
)
from .host.progress import progress_bar
from .host.rerun.copies import Rerun, unavailable
from .host.rerun.keepers import RETAKE
from .host.rerun.retakes import RetakeGraph
from .host.rerun.upstream import Upstream
from .host.results.check_panel import show_attempts
from .host.takes.clip_store import StoredClip, as_stored
from .host.takes.saving import Metadata, Spare
from .host.takes.wiring import require_whole_takes
from .keeping import (
    HIDDEN,
    conclude,
    expanded,
    judge_of,
    keep_safe,
    own_seed_input,
    require_sound_to_hear,
    takes_of,
)

BOTH, PICTURE, SOUND = "picture and sound", "picture", "sound"
_OF_A_TAKE = ("images", "audio")


@dataclass
class _Loop:
    """The user's node starts it, and hands it to the copy that judges each try."""

    retaking: Retaking
    graph: RetakeGraph
    spare: Spare
    result: dict[str, Any] = field(default_factory=dict)  # filed under the user's node, and kept up to date

    @property
    def _key(self) -> str:
        part = self.retaking.judge.spec
        return f"result {self.graph.upstream.item} {part.number if isinstance(part, Part) else 0}"

    def next_to_sample(self) -> Rerun | None:
        """A try that an earlier job has made just so is added at once."""
        retaking = self.retaking
        while not retaking.done:
            rerun, redraw = self.graph.again(retaking), retaking.redraw
            facts = (
                rerun.signature(_OF_A_TAKE),
                sorted(redraw.latents),
                redraw.picture,
                redraw.sound,
                retaking.seen,
            )
            stored = StoredClip.of(repr(facts), retaking.judge.spec, retaking.take)
            if not (found := stored.read()):
                show_attempts(None, retaking.attempts)
                take = retaking.take
                keep_safe(self.spare, Attempt(take.images, retaking.report), take.audio, self._key)
                self.result.update(self._data(), **self.spare.entry)
                rerun.hand_over(_OF_A_TAKE, partial(self._add_sampled, stored))
                return rerun
            self._add(found[0])
        return None

    def _add_sampled(self, stored: StoredClip, images: Tensor, audio: Waveform | None = None) -> None:
        stored.write(redrawn := as_stored(Take(images, audio)))
        self._add(redrawn)

    def _add(self, redrawn: Take) -> None:
        self.retaking.add(takes_of(redrawn.images, redrawn.audio, self.retaking.judge.spec), progress_bar())

    def finish(self) -> tuple[list[Any], dict[str, Any]]:
        retaking, report = self.retaking, self.retaking.report
        self.spare.discard()
        self.result.clear()
        self.result.update(self._data())
        show_attempts(None, retaking.attempts, retaking.kept)
        values, shown = conclude(
            retaking.take, retaking.judge.spec, report, retaking.outcome(), self.result, self._key
        )
        audio = retaking.take.audio or unavailable("The take has no sound. Connect its audio to TSG Retake.")
        return [retaking.take.images, audio, *values], shown

    def _data(self) -> dict[str, Any]:
        retaking = self.retaking
        kept = {"satisfied": retaking.report.satisfied, "best": retaking.kept}
        return {
            **attempts_to_dict(retaking.attempts),
            **kept,
            "retaken": [*map(list, retaking.changed_seconds)],
        }


def _take_in(video: Any, spec: TimedSpec) -> Take:
    """Its frames are counted first, since a long file would fill the memory."""
    frames, rate = video.get_frame_count(), float(video.get_frame_rate())
    parts = video.get_components() if abs(frames - spec.made_length) <= 2 else None
    frames = len(parts.images) if parts else frames
    if not parts or frames != spec.made_length or not math.isclose(rate, spec.fps, rel_tol=0.01):
        raise TSGError(
            f"The video has {frames} frames at {rate:g} fps, and the graph makes {spec.made_length} at "
            f"{spec.fps:g}. Give Temporal Spec the video's length and fps, and use the take as it was saved, "
            "before any interpolation or trimming."
        )
    return Take(parts.images, parts.audio)


class Retake(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id=RETAKE,
            display_name="TSG Retake",
            category="TSG",
            description="Checks a take, redraws the span that fails or that you name, and keeps the rest.",
            search_aliases=["redo a beat", "inpaint in time", "repair"],
            is_output_node=True,
            enable_expand=True,
            accept_all_inputs=True,
            inputs=[
                io.Image.Input("images", lazy=True, tooltip="From VAE Decode. Its samplers make the retake."),
                io.String.Input(
                    "span",
                    default="",
                    placeholder="the span that fails",
                    tooltip="What to redraw, such as `beat 2` or `2-4s`. If it is empty, whatever fails. "
                    "Steps that are parted by `;` are retaken in turn.",
                ),
                io.Int.Input(
                    "tries", default=2, min=0, max=16, tooltip="The most retakes to make. 0 only checks."
                ),
                io.Combo.Input(
                    "redo", options=[BOTH, PICTURE, SOUND], tooltip="The other one stays as it is."
                ),
                own_seed_input("Change it for another retake of the same take."),
                *checking_inputs(),
                *question_inputs(),
                tolerance_input(),
                *speech_inputs(lazy=True),
                io.Video.Input(
                    "video", optional=True, tooltip="A saved take, to retake in place of a new one."
                ),
            ],
            outputs=[
                io.Image.Output("images", tooltip="The retake, or the take if no retake was better."),
                io.Audio.Output("audio", tooltip="Its sound."),
                *verdict_outputs("The reports of the take and of each try, as JSON."),
            ],
            hidden=HIDDEN,
        )

    @classmethod
    def check_lazy_status(cls, spec: TimedSpec, span: str, redo: str, **inputs: object) -> list[str]:
        """All that can be refused is refused here, before the take is sampled."""
        if "earlier" not in inputs:
            graph = RetakeGraph(Upstream(cls.hidden.dynprompt, cls.hidden.unique_id))
            require_whole_takes(cls.hidden.dynprompt.get_original_prompt(), cls.hidden.unique_id)
            steps_of(span, spec)
            if not isinstance(spec, Part):
                spec.spec.for_checking()
            if redo == SOUND and not graph.samplers.make_the_sound:
                raise TSGError(
                    "The graph makes no sound to retake. Connect the decoded audio, or redo the picture."
                )
            if "video" in inputs:
                return []
            require_sound_to_hear(inputs)
        return [name for name in _OF_A_TAKE if name in inputs]

    @classmethod
    def execute(
        cls,
        span: str,
        tries: int,
        redo: str,
        seed: int,
        images: Any = None,
        audio: Waveform | None = None,
        video: Any = None,
        earlier: object = None,
        added: None = None,
        **settings: Any,
    ) -> io.NodeOutput:
        if isinstance(earlier, _Loop):
            loop, own = earlier, {}
        else:
            judge, prompt, node_id = judge_of(**settings), cls.hidden.dynprompt, cls.hidden.unique_id
            take, *others = [_take_in(video, judge.spec)] if video else takes_of(images, audio, judge.spec)
            if others:
                raise TSGError(
                    f"These images are {len(others) + 1} clips. Choose one with TSG Pick Best first."
                )
            graph, report = (
                RetakeGraph(Upstream(prompt, node_id)),
                judge(take.images, progress_bar(), sound=take.sound),
            )
            steps = [spans for _, spans in steps_of(span, judge.spec)]
            sound = redo != PICTURE and graph.samplers.make_the_sound
            retaking = Retaking(judge, take, report, steps, seed, tries, redo != SOUND, sound)
            loop = _Loop(
                retaking, graph, Spare(judge.spec.fps, Metadata(prompt, cls.hidden.extra_pnginfo, node_id))
            )
            own = {"tsg_result": [loop.result]}
        if rerun := loop.next_to_sample():
            return expanded(rerun, cls, loop, own)
        values, shown = loop.finish()
        is_listed = own and loop.graph.upstream.gives_lists(cls.hidden.unique_id)
        return io.NodeOutput(*values, ui=own if is_listed else shown | own)


NODES = [Retake]
