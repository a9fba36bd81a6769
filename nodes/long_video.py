"""TSG Long Video, which has the graph before it make as many clips as the duration takes, and joins them."""

import json
import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import psutil
from comfy_api.latest import io
from torch import Tensor

from ..tsg_core.chain.duration import FirstClip
from ..tsg_core.chain.wording import describe_clips
from ..tsg_core.checker.retry import SEEDS
from ..tsg_core.errors import TSGError
from ..tsg_core.models import TimedSpec
from ..tsg_core.takes.joining import Joined
from ..tsg_core.takes.take import Take, Waveform
from ..tsg_core.takes.verdicts import Checked, essentials
from .host.notices import tell
from .host.rerun.clips import ClipGraph
from .host.rerun.copies import Rerun, unavailable
from .host.rerun.keepers import LONG_VIDEO
from .host.rerun.upstream import Upstream
from .host.results.check_panel import show_take
from .host.takes.clip_store import StoredClip, as_stored
from .host.takes.wiring import require_whole_takes
from .keeping import HIDDEN, expanded, own_seed_input
from .spec import SpecSocket

_OF_A_CLIP = ("images", "audio", "report")
_CLIP_STEP, _REDO_STEP = 2_000_000_011, 100_000_007  # between seeds, which TSG Retry counts on from
_NO_SOUND = "The clips have no sound. Connect their audio to TSG Long Video."
_NO_VERDICT = "No clip was checked. Put TSG Retake or TSG Retry before TSG Long Video."


def _redone(redo: str, clips: int) -> list[int]:
    if not re.fullmatch(r"(?:clips?|and|\d{1,9}(?!\d)|[\s,;.])*", redo, re.IGNORECASE):
        raise TSGError("redo lists the numbers of the clips to make again, as in `3` or `3, 5`. Correct it.")
    numbers = [int(number) for number in re.findall(r"\d+", redo)]
    if 1 in numbers:
        raise TSGError("Clip 1 has the sampler's own seed. Change that, and take 1 out of redo.")
    if wrong := [number for number in numbers if not 1 < number <= clips]:
        raise TSGError(f"There is no clip {wrong[0]} to redo: the video has {clips}. Take it out of redo.")
    return numbers


def _require_memory(needed: int) -> None:
    """ComfyUI hands on a video as all of its frames."""
    if needed > (total := psutil.virtual_memory().total):
        raise TSGError(
            f"The whole video would take {needed / 2**30:.0f} GB of main memory, and this computer has "
            f"{total / 2**30:.0f}. Lower the duration or the size, and upscale only the finished video."
        )


def _kept_report(text: str) -> dict[str, Any] | None:
    """From a checker's report, or from a list of attempts."""
    try:
        data = json.loads(text) if text else None
        report = data["attempts"][data["best"]]["report"] if data and "attempts" in data else data
        return essentials(report) if report else None
    except (ValueError, LookupError, TypeError) as error:
        raise TSGError(
            "report is not a checker's. Connect that of TSG Retake, or leave it unconnected."
        ) from error


@dataclass
class _Loop:
    """The user's node starts it with the first clip, and hands it to a copy after each later one."""

    first: FirstClip
    graph: ClipGraph | None  # one clip needs no copies
    seed: int
    redone: list[int]
    given_sound: Waveform | None  # one that the samplers did not make, which is the whole video's
    joined: Joined
    reports: list[dict[str, Any] | None] = field(default_factory=list)
    result: dict[str, Any] = field(default_factory=dict)  # filed under the user's node, and kept up to date

    def add(self, clip: Take, report: str) -> None:
        chain = self.first.chain
        self.joined.add(Take(clip.images) if self.given_sound else clip)
        self.reports.append(_kept_report(report))
        verdicts = [own["satisfied"] if own else None for own in self.reports]
        clips = [
            {"start": link.start, "end": link.end, "prompt": prompt, "satisfied": verdict, "report": own}
            for link, prompt, verdict, own in zip(
                chain.links, self.first.prompts, verdicts, self.reports, strict=False
            )
        ]
        self.result.update(length=chain.length, clips=clips)
        tell(None, describe_clips(chain, verdicts), warn=False in verdicts, key=f"clips {id(self)}")

    def next_to_sample(self) -> Rerun | None:
        """Clips that an earlier job has made just so are added at once."""
        while self.graph and (place := self.joined.clips) < len(self.first.chain.parts):
            part, tail = self.first.chain.parts[place], self.joined.tail
            seed = (self.seed + place * _CLIP_STEP + self.redone.count(part.number) * _REDO_STEP) % SEEDS
            rerun = self.graph.clip(part, self.first.prompts[place], tail, seed)
            stored = StoredClip.of(f"{part.start} {rerun.signature(_OF_A_CLIP)}", part, tail)
            if not (found := stored.read()):
                rerun.hand_over(_OF_A_CLIP, partial(self._add_sampled, stored))
                return rerun
            self.add(*found)
        return None

    def _add_sampled(
        self, stored: StoredClip, images: Tensor, audio: Waveform | None = None, report: str = ""
    ) -> None:
        self.add(clip := as_stored(Take(images, None if self.given_sound else audio)), report)
        stored.write(clip, report)


class LongVideo(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id=LONG_VIDEO,
            display_name="TSG Long Video",
            category="TSG",
            description="Makes as many clips as Temporal Spec's duration takes, and joins them.",
            search_aliases=["chain clips", "extend video", "any length"],
            is_output_node=True,
            enable_expand=True,
            accept_all_inputs=True,
            inputs=[
                io.Image.Input(
                    "images", lazy=True, tooltip="One clip, from VAE Decode, TSG Retake or TSG Retry."
                ),
                SpecSocket.Input("spec", tooltip="From Temporal Spec."),
                own_seed_input("For the clips after the first, which has the sampler's own."),
                io.String.Input(
                    "redo",
                    default="",
                    placeholder="clips to make again, such as 3",
                    tooltip="These clips get another seed, and those before them stay. `3, 3` gives a third.",
                ),
                io.Audio.Input("audio", lazy=True, optional=True, tooltip="That clip's sound."),
                io.String.Input(
                    "report",
                    force_input=True,
                    lazy=True,
                    optional=True,
                    tooltip="That clip's check. TSG Retake's or TSG Retry's is connected for you.",
                ),
            ],
            outputs=[
                io.Image.Output("images", tooltip="The whole video."),
                io.Audio.Output("audio", tooltip="Its sound."),
                io.Boolean.Output("satisfied", tooltip="Whether every clip passed its own check."),
                SpecSocket.Output("spec", tooltip="The whole video's, for Spec Checker."),
            ],
            hidden=HIDDEN,
        )

    @classmethod
    def _graph(cls, spec: TimedSpec) -> ClipGraph | None:
        has_later_clips = isinstance(spec, FirstClip) and spec.chain.parts[1:]
        return ClipGraph(Upstream(cls.hidden.dynprompt, cls.hidden.unique_id)) if has_later_clips else None

    @classmethod
    def check_lazy_status(cls, spec: TimedSpec, redo: str, **inputs: object) -> list[str]:
        """All that can be refused is refused here, before the first clip is sampled."""
        if "earlier" not in inputs and isinstance(spec, FirstClip):
            cls._graph(spec)
            require_whole_takes(cls.hidden.dynprompt.get_original_prompt(), cls.hidden.unique_id)
            _redone(redo, len(spec.chain.parts))
        return [name for name in _OF_A_CLIP if name in inputs]

    @classmethod
    def execute(
        cls,
        spec: TimedSpec,
        seed: int,
        redo: str,
        images: Any = None,
        audio: Waveform | None = None,
        report: str = "",
        earlier: object = None,
        added: None = None,
    ) -> io.NodeOutput:
        if isinstance(earlier, _Loop):
            loop, own = earlier, {}
        elif isinstance(spec, FirstClip):
            graph, redone = cls._graph(spec), _redone(redo, len(spec.chain.parts))
            given = audio if graph and not graph.samplers.make_the_sound else None
            _require_memory(images[0].nbytes * spec.chain.length)
            loop = _Loop(spec, graph, seed, redone, given, Joined(spec.chain))
            loop.add(Take(images, audio), report)
            own = {"tsg_result": [loop.result]}
        else:
            return cls._outputs(Take(images, audio), [_kept_report(report)], spec, {})
        if rerun := loop.next_to_sample():
            return expanded(rerun, cls, loop, own)
        chain, whole = loop.first.chain, loop.joined.whole
        whole = Take(whole.images, loop.given_sound or whole.audio)
        clips = zip(loop.reports, chain.links, strict=True)
        show_take(
            whole.footage(chain.fps),
            chain,
            [Checked(report, link.start / chain.fps) for report, link in clips if report],
        )
        return cls._outputs(whole, loop.reports, chain, own)

    @staticmethod
    def _outputs(take: Take, reports: list[Any], spec: TimedSpec, shown: dict[str, Any]) -> io.NodeOutput:
        satisfied = unavailable(_NO_VERDICT) if None in reports else all(own["satisfied"] for own in reports)
        return io.NodeOutput(
            take.images, take.audio or unavailable(_NO_SOUND), satisfied, spec, ui=shown or None
        )


NODES = [LongVideo]
