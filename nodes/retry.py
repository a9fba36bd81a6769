"""The nodes that close the loop: keep the best of a batch, or try new seeds until the spec holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..tsg_core.checker.check import check
from ..tsg_core.checker.labels import Labeller
from ..tsg_core.checker.picture import draw_report
from ..tsg_core.checker.retry import Attempt, attempts_to_dict, best
from ..tsg_core.checker.vlm import VLM
from ..tsg_core.errors import TSGError
from ..tsg_core.logic.grid import Unclear
from ..tsg_core.media.clip import sample_frames
from ..tsg_core.models import TimedSpec
from .checker import as_labeller, checking_inputs, present, verdict_outputs
from .host.checking.rerun import SeededGraph
from .host.notices import tell
from .host.progress import progress_bar

_SEEDS = 2**64


def _judge(
    batches: Sequence[Tensor], spec: TimedSpec, labeller: Labeller | VLM, frames: int, unclear: Unclear
) -> list[Attempt[Tensor]]:
    # VAE Decode lays the clips of a batch end to end.
    for batch in batches:
        if len(batch) % spec.length or not len(batch):
            raise TSGError(
                f"{len(batch)} images do not make whole clips of the spec's length, {spec.length}. Connect "
                "VAE Decode's images directly, and give Temporal Spec the clips' length."
            )
    videos = [video for batch in batches for video in batch.split(spec.length)]
    attempts = []
    for index, video in enumerate(videos):
        clip, progress = sample_frames(video, spec.fps, frames), progress_bar(index, len(videos))
        report = check(clip, spec.spec, as_labeller(labeller), unclear=unclear, progress=progress)
        attempts.append(Attempt(video, report, index=index))
    return attempts


def _result(
    node_id: str, attempts: Sequence[Attempt[Tensor]], number: int | None, note: str
) -> io.NodeOutput:
    chosen, data = best(attempts), attempts_to_dict(attempts)
    tell(node_id, f"{chosen.report.headline}: {note}", warn=not chosen.report.satisfied)
    values, shown = present(chosen.report, draw_report(chosen.report, note), data)
    return io.NodeOutput(chosen.video, number, *values, ui={**shown, "tsg_attempts": [data]})


class PickBest(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGPickBest",
            display_name="TSG Pick Best",
            category="TSG",
            description="Checks every clip of a batch and keeps the one that fits the spec best.",
            is_output_node=True,
            is_input_list=True,
            inputs=[
                io.Image.Input("images", tooltip="A decoded batch of clips, or a list of clips."),
                *checking_inputs(),
            ],
            outputs=[
                io.Image.Output("images", tooltip="The best clip, even if none is satisfied."),
                io.Int.Output("index", tooltip="Its place in the batch, from 0."),
                *verdict_outputs("Every clip's report, as JSON."),
            ],
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def execute(cls, images: list[Tensor], **settings: list[Any]) -> io.NodeOutput:
        for name, values in settings.items():
            if any(value != values[0] for value in values):
                raise TSGError(f"Clips can only be ranked under one {name}, and this is a list of several.")
        attempts = _judge(images, **{name: values[0] for name, values in settings.items()})
        index, passed = best(attempts).index, sum(attempt.report.satisfied for attempt in attempts)
        note = f"kept index {index}; {passed} of {len(attempts)} clips satisfied"
        return _result(cls.hidden.unique_id, attempts, index, note)


@dataclass(frozen=True)
class _Earlier:
    """What one attempt hands to the copy of the node that judges the next."""

    graph: SeededGraph
    attempts: tuple[Attempt[Tensor], ...] = ()
    seeds: int = 0


class Retry(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGRetry",
            display_name="TSG Retry",
            category="TSG",
            description="Checks the clip and, until the spec holds, samples it again with the next seed.",
            is_output_node=True,
            enable_expand=True,
            accept_all_inputs=True,
            inputs=[
                io.Image.Input("images", tooltip="From VAE Decode."),
                io.Int.Input(
                    "seed",
                    force_input=True,
                    min=0,
                    max=_SEEDS - 1,
                    tooltip="The first seed. Connect one Int node both here and to the sampler's seed.",
                ),
                io.Int.Input("budget", default=4, min=1, max=64, tooltip="The most seeds to try, in all."),
                *checking_inputs(),
            ],
            outputs=[
                io.Image.Output("images", tooltip="The best clip, even if none is satisfied."),
                io.Int.Output("seed", tooltip="The seed that made it."),
                *verdict_outputs("Every attempt's seed and report, as JSON."),
            ],
            hidden=[io.Hidden.unique_id, io.Hidden.dynprompt],
        )

    @classmethod
    def execute(
        cls,
        images: Tensor,
        seed: int,
        budget: int,
        spec: TimedSpec,
        labeller: Labeller | VLM,
        frames: int,
        unclear: Unclear,
        **carried: object,
    ) -> io.NodeOutput:
        node_id, earlier = cls.hidden.unique_id, carried.get("earlier")
        if not isinstance(earlier, _Earlier):
            earlier = _Earlier(SeededGraph(cls.hidden.dynprompt, node_id))
        latest = [
            replace(attempt, seed=seed) for attempt in _judge([images], spec, labeller, frames, unclear)
        ]
        now = _Earlier(earlier.graph, (*earlier.attempts, *latest), earlier.seeds + 1)
        chosen, shown_on = best(now.attempts), cls.hidden.dynprompt.get_display_node_id(node_id)
        if chosen.report.satisfied or now.seeds >= budget:
            note = f"kept seed {chosen.seed} after {now.seeds} of {budget} attempts"
            return _result(shown_on, now.attempts, chosen.seed, note)
        tell(shown_on, f"Attempt {now.seeds} of {budget}, seed {seed}: {best(latest).report.headline}")
        graph, links = now.graph.again((seed + 1) % _SEEDS, len(cls.RETURN_TYPES), earlier=now)
        return io.NodeOutput(*links, expand=graph)


NODES = [PickBest, Retry]
