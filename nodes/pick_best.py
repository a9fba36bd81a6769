"""TSG Pick Best, which keeps the best clip of a batch."""

from collections.abc import Sequence
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..tsg_core.checker.retry import (
    SEEDS,
    Attempt,
    best,
)
from ..tsg_core.errors import TSGError
from .checker import (
    checking_inputs,
    question_inputs,
    speech_inputs,
    tolerance_input,
    verdict_outputs,
)
from .host.progress import progress_bar
from .host.rerun.copies import unavailable
from .host.rerun.keepers import PICK_BEST
from .host.rerun.seeds import sampler_seed
from .host.results.check_panel import show_attempts
from .host.takes.saving import Metadata, Spare
from .keeping import HIDDEN, Keeper, finish, judge_of, keep_safe, takes_of


class PickBest(Keeper):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id=PICK_BEST,
            display_name="TSG Pick Best",
            category="TSG",
            description="Checks every clip of a batch and keeps the one that fits the spec best.",
            is_output_node=True,
            is_input_list=True,
            inputs=[
                io.Image.Input("images", tooltip="A decoded batch of clips, or a list of clips."),
                *checking_inputs(),
                *question_inputs(),
                tolerance_input(),
                io.Int.Input(
                    "seed",
                    force_input=True,
                    optional=True,
                    min=0,
                    max=SEEDS - 1,
                    tooltip="For the record. Needed only if the sampler's seed is computed, or is a list.",
                ),
                *speech_inputs(),
            ],
            outputs=[
                io.Image.Output("images", tooltip="The best clip, even if none is satisfied."),
                io.Int.Output("index", tooltip="Its place in the batch, from 0."),
                *verdict_outputs("Every clip's report, as JSON."),
                io.Int.Output("seed", tooltip="The seed of its batch."),
                io.Audio.Output("audio", tooltip="The sound of that clip."),
            ],
            hidden=HIDDEN,
        )

    @classmethod
    def execute(
        cls, images: list[Tensor], seed: Sequence[int] = (), audio: Sequence[Any] = (), **settings: list[Any]
    ) -> io.NodeOutput:
        for name, values in settings.items():
            if any(value != values[0] for value in values):
                raise TSGError(f"Clips can only be ranked under one {name}, and this is a list of several.")
        judge = judge_of(**{name: values[0] for name, values in settings.items()})
        prompt, node_id = cls.hidden.dynprompt, cls.hidden.unique_id
        stated = sampler_seed(prompt.get_original_prompt(), node_id) if prompt else None
        seeds: Sequence[int | None] = [*seed] or [stated]
        takes = [
            (take, seeds[min(item, len(seeds) - 1)])
            for item, batch in enumerate(images)
            for take in takes_of(batch, audio[min(item, len(audio) - 1)] if audio else None, judge.spec)
        ]
        attempts: list[Attempt[Tensor]] = []
        spare = Spare(judge.spec.fps, Metadata(prompt, cls.hidden.extra_pnginfo, node_id))
        try:
            for index, (take, its_seed) in enumerate(takes):
                report = judge(take.images, progress_bar(index, len(takes)), sound=take.sound)
                attempts.append(Attempt(take.images, report, its_seed, index))
                show_attempts(None, attempts)
        finally:
            if attempts and len(attempts) < len(takes):  # it was cancelled, or the labeller failed
                keep_safe(spare, best(attempts), takes[best(attempts).index][0].audio, "result")
        kept, passed = best(attempts), sum(attempt.report.satisfied for attempt in attempts)
        of_seed = "" if kept.seed is None else f" of seed {kept.seed}"
        note = f"kept index {kept.index}{of_seed}; {passed} of {len(attempts)} clips satisfied"
        values, shown = finish(attempts, takes[kept.index][0], judge.spec, spare, "result", note)
        unknown = unavailable("TSG Pick Best cannot tell the seed from the graph. Connect its seed input.")
        sound = takes[kept.index][0].audio or unavailable("Connect the clips' audio to TSG Pick Best too.")
        return io.NodeOutput(
            kept.video, kept.index, *values, unknown if kept.seed is None else kept.seed, sound, ui=shown
        )


NODES = [PickBest]
