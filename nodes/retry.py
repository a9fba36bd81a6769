"""The nodes that close the loop: keep the best of a batch, or try new seeds until the spec holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..tsg_core.checker.labels import Labeller
from ..tsg_core.checker.picture import draw_report
from ..tsg_core.checker.report import CANNOT_TELL, Treatment
from ..tsg_core.checker.retry import (
    EARLY,
    SEEDS,
    Attempt,
    Judge,
    Search,
    attempts_to_dict,
    best,
    next_seed,
    place_of,
)
from ..tsg_core.checker.speech.listener import Listener
from ..tsg_core.checker.video_qa.profile import Profile
from ..tsg_core.checker.video_qa.questions import parse_questions
from ..tsg_core.checker.vlm import VLM
from ..tsg_core.errors import TSGError
from ..tsg_core.models import TimedSpec
from .checker import (
    as_labeller,
    checking_inputs,
    present,
    question_inputs,
    speech_inputs,
    tolerance_input,
    treatment_of,
    verdict_outputs,
)
from .host.check_panel import show_attempts
from .host.checking.clips import as_sound, audio_of_each
from .host.notices import log, show, tell
from .host.progress import progress_bar
from .host.retry.early import EarlyLook
from .host.retry.rerun import STEP, SeededGraph, unavailable
from .host.retry.saving import Metadata, Spare, adopt_again
from .host.retry.seeds import PICK_BEST, RETRY, sampler_seed
from .host.retry.wiring import follow_kept_clips, mixed_takes
from .video_question import injection_of

_HIDDEN = [io.Hidden.unique_id, io.Hidden.dynprompt, io.Hidden.extra_pnginfo]


def _judge(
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


def _clips(images: Tensor, spec: TimedSpec) -> Sequence[Tensor]:
    """VAE Decode lays the clips of a batch end to end."""
    length = spec.made_length
    if len(images) % length or not len(images):
        raise TSGError(
            f"{len(images)} images do not make whole clips of the spec's length, {length}. Connect "
            "VAE Decode's images directly, and give Temporal Spec the clips' length."
        )
    return list(images.split(length))


def _keep_safe(spare: Spare, attempt: Attempt[Tensor], key: str) -> None:
    spare.keep(attempt)
    if spare.path:
        text = (
            f"If this job stops early, its best clip so far is in the output folder: video/{spare.path.name}"
        )
        show(None, key, {"kind": "info", "text": text})


def _finish(
    attempts: Sequence[Attempt[Tensor]], spare: Spare, key: str, note: str, budget: int | None = None
) -> tuple[list[Any], dict[str, Any]]:
    """The values of `verdict_outputs`, and what the front end and /history get."""
    kept, data = best(attempts), attempts_to_dict(attempts)
    spare.discard()
    spare.metadata.adopt(kept.seed, kept.index)
    show_attempts(None, attempts, place_of(kept, attempts), budget)
    text, satisfied = f"{kept.report.headline}: {note}", kept.report.satisfied
    log(text, warn=not satisfied)
    show(None, key, {"kind": "info" if satisfied else "warning", "text": text})
    values, shown = present(kept.report, draw_report(kept.report, note), data)
    return values, {**shown, "tsg_attempts": [data]}


class _Keeper(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def fingerprint_inputs(cls, **_: object) -> bool:
        """The one method that ComfyUI calls in every job, even for a node that it has cached."""
        adopt_again(cls.hidden.unique_id)
        return False


class PickBest(_Keeper):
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
            hidden=_HIDDEN,
        )

    @classmethod
    def execute(
        cls, images: list[Tensor], seed: Sequence[int] = (), audio: Sequence[Any] = (), **settings: list[Any]
    ) -> io.NodeOutput:
        for name, values in settings.items():
            if any(value != values[0] for value in values):
                raise TSGError(f"Clips can only be ranked under one {name}, and this is a list of several.")
        judge = _judge(**{name: values[0] for name, values in settings.items()})
        prompt, node_id = cls.hidden.dynprompt, cls.hidden.unique_id
        stated = sampler_seed(prompt.get_original_prompt(), node_id) if prompt else None
        seeds: Sequence[int | None] = [*seed] or [stated]
        clips = [
            (video, seeds[min(item, len(seeds) - 1)])
            for item, batch in enumerate(images)
            for video in _clips(batch, judge.spec)
        ]
        own = [
            each
            for item, batch in enumerate(images if audio else ())
            for each in audio_of_each(audio[min(item, len(audio) - 1)], len(_clips(batch, judge.spec)))
        ]
        attempts: list[Attempt[Tensor]] = []
        spare = Spare(judge.spec.fps, Metadata(prompt, cls.hidden.extra_pnginfo, node_id))
        try:
            for index, (video, its_seed) in enumerate(clips):
                report = judge(
                    video, progress_bar(index, len(clips)), sound=as_sound(own[index]) if own else None
                )
                attempts.append(Attempt(video, report, its_seed, index))
                show_attempts(None, attempts)
        finally:
            if attempts and len(attempts) < len(clips):  # it was cancelled, or the labeller failed
                _keep_safe(spare, best(attempts), "result")
        kept, passed = best(attempts), sum(attempt.report.satisfied for attempt in attempts)
        of_seed = "" if kept.seed is None else f" of seed {kept.seed}"
        note = f"kept index {kept.index}{of_seed}; {passed} of {len(attempts)} clips satisfied"
        values, shown = _finish(attempts, spare, "result", note)
        unknown = unavailable("TSG Pick Best cannot tell the seed from the graph. Connect its seed input.")
        sound = own[kept.index] if own else unavailable("Connect the clips' audio to TSG Pick Best too.")
        return io.NodeOutput(
            kept.video, kept.index, *values, unknown if kept.seed is None else kept.seed, sound, ui=shown
        )


@dataclass
class _Loop:
    """One search. The user's node starts it, and hands it to the copy that judges each further seed."""

    search: Search[Tensor]
    graph: SeededGraph
    spare: Spare
    early_check: float
    seed: int  # the one to sample next, or being sampled
    look: EarlyLook | None = None
    latents: dict[int | None, object] = field(default_factory=dict)  # by seed
    audios: dict[int | None, list[Any]] = field(default_factory=dict)  # by seed, one for each clip
    # ComfyUI files a copy's outputs under an id of its own. This is filed under the user's node before the
    # first copy runs, and is then kept up to date.
    result: dict[str, Any] = field(default_factory=dict)

    @property
    def _key(self) -> str:
        return f"result {self.graph.item}"

    def sample(self, outputs: int, shown: dict[str, Any]) -> io.NodeOutput:
        self.look = None
        if self.early_check and self.search.may_drop:
            self.look = EarlyLook(self.early_check, self._preview)
        graph, links = self.graph.again(
            self.seed, outputs, self.look.watch if self.look else None, earlier=self
        )
        return io.NodeOutput(*links, expand=graph, ui=shown or None)

    def _preview(self, images: Tensor) -> None:
        spec = self.search.judge.spec
        if len(images) % spec.made_length:
            made = f"this sampler makes {len(images)} frames, and the spec is for {spec.length}"
            tell(None, f"The early check was skipped: {made}.", warn=True)
        else:
            self.search.preview(self.seed, _clips(images, spec), progress_bar())

    def record(self, images: Tensor | None, seed: int, latent: object, audio: Any) -> None:
        search = self.search
        if images is not None:
            clips = _clips(images, search.judge.spec)
            self.audios[seed] = audio_of_each(audio, len(clips)) if audio else []
            search.add(seed, clips, progress_bar(), list(map(as_sound, self.audios[seed])))
            self.latents[seed] = latent
        latest = search.attempts[-1]
        verdict = "dropped at the early check" if latest.dropped else latest.report.headline
        log(f"Attempt {search.seeds} of {search.budget}, seed {seed}: {verdict}")
        show_attempts(None, search.attempts, budget=search.budget)
        self.seed = next_seed(seed)
        work_remains = not search.done or any(attempt.report.finish for attempt in search.attempts)
        if work_remains and (leader := search.leader) and not leader.report.satisfied:
            _keep_safe(self.spare, leader, self._key)
            self._publish(leader)

    def finish(self) -> tuple[list[Any], dict[str, Any]]:
        search, kept = self.search, self.search.result()
        note = f"kept seed {kept.seed} after {search.seeds} of {search.budget} attempts"
        values, shown = _finish(search.attempts, self.spare, self._key, note, search.budget)
        self._publish(kept)
        latent = self.latents[kept.seed] or unavailable("Connect the sampler's latent to TSG Retry too.")
        own = self.audios[kept.seed]
        audio = own[kept.index] if own else unavailable("Connect the decoded audio to TSG Retry too.")
        return [kept.video, kept.seed, *values, latent, audio], shown

    def _publish(self, kept: Attempt[Tensor]) -> None:
        self.result.clear()
        self.result.update(attempts_to_dict(self.search.attempts), seed=kept.seed, **self.spare.entry)


class Retry(_Keeper):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id=RETRY,
            display_name="TSG Retry",
            category="TSG",
            description="Checks the clip and, until the spec holds, samples it again with the next seed.",
            is_output_node=True,
            enable_expand=True,
            accept_all_inputs=True,
            inputs=[
                io.Image.Input("images", lazy=True, tooltip="From VAE Decode."),
                io.Int.Input(
                    "seed",
                    force_input=True,
                    min=0,
                    max=SEEDS - 1,
                    tooltip="The first seed. Connect one Int node both here and to the sampler's seed.",
                ),
                io.Int.Input("budget", default=4, min=1, max=64, tooltip="The most seeds to try, in all."),
                *checking_inputs(),
                io.Float.Input(
                    "early_check",
                    default=0.0,
                    min=0.0,
                    max=0.9,
                    step=0.05,
                    optional=True,
                    tooltip="Check each seed this far through its steps, and drop it there if it fails. "
                    f"0 is off; try {EARLY}.",
                ),
                *question_inputs(),
                tolerance_input(),
                io.Latent.Input(
                    "latent", lazy=True, optional=True, tooltip="The sampler's, for the latent output."
                ),
                *speech_inputs(lazy=True),
            ],
            outputs=[
                io.Image.Output("images", tooltip="The best clip, even if none is satisfied."),
                io.Int.Output("seed", tooltip="The seed that made it."),
                *verdict_outputs("Every attempt's seed and report, as JSON."),
                io.Latent.Output("latent", tooltip="The latent of that seed."),
                io.Audio.Output("audio", tooltip="The sound of that clip."),
            ],
            hidden=_HIDDEN,
        )

    @classmethod
    def check_lazy_status(cls, early_check: float = 0.0, **inputs: object) -> list[str]:
        """No images are made for a seed that was dropped, or for one that a watched copy is to sample."""
        if isinstance(loop := inputs.get("earlier"), _Loop):
            wanted = not (loop.look and loop.look.dropped)
        else:
            graph = SeededGraph(cls.hidden.dynprompt, cls.hidden.unique_id)
            if mixed := mixed_takes(cls.hidden.dynprompt.get_original_prompt(), cls.hidden.unique_id):
                raise TSGError(
                    f"{mixed[0]} would join the take that is kept to a part of the first seed's take. "
                    "Feed it only from this node's images, audio and latent."
                )
            if "speech_model" in inputs and "audio" not in inputs:
                raise TSGError("The speech model has nothing to hear, so no seed could pass. Connect audio.")
            if early_check:
                graph.require_watchable()
            wanted = not early_check or graph.takes_lists or graph.has_other_readers
        return [name for name in ("images", "latent", "audio") if wanted and name in inputs]

    @classmethod
    def execute(
        cls,
        images: Tensor | None,
        seed: int,
        budget: int,
        early_check: float = 0.0,
        latent: object = None,
        audio: Any = None,
        earlier: object = None,
        sampled: object = None,
        **settings: Any,
    ) -> io.NodeOutput:
        if isinstance(earlier, _Loop):
            loop, own = earlier, {}
            # A cache may hold images even though they were not asked for.
            loop.record(None if loop.look and loop.look.dropped else images, seed, latent, audio)
        else:
            loop = cls._start(_judge(**settings), seed, budget, early_check)
            own = {"tsg_result": [loop.result]}
            if images is not None:
                loop.record(images, seed, latent, audio)
        if not loop.search.done:
            return loop.sample(len(cls.RETURN_TYPES), own)
        values, shown = loop.finish()
        # ComfyUI joins what the items of a list show, key by key, so all must show the same keys.
        return io.NodeOutput(*values, ui=own if own and loop.graph.takes_lists else shown | own)

    @classmethod
    def _start(cls, judge: Judge, seed: int, budget: int, early_check: float) -> _Loop:
        graph = SeededGraph(cls.hidden.dynprompt, cls.hidden.unique_id)
        metadata = Metadata(graph.prompt, cls.hidden.extra_pnginfo, graph.last, graph.takes_lists)
        return _Loop(Search(judge, budget), graph, Spare(judge.spec.fps, metadata), early_check, seed)


class RetryStep(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id=STEP,
            display_name="TSG Retry Step",
            category="TSG",
            description="Internal. TSG Retry puts it among its copies of your nodes.",
            is_dev_only=True,
            is_input_list=True,
            accept_all_inputs=True,
            inputs=[],
            outputs=[io.AnyType.Output("value", is_output_list=True, tooltip="What the next copy gets.")],
        )

    @classmethod
    def execute(cls, run: Sequence[Callable[..., list[Any]]] = (), **values: list[Any]) -> io.NodeOutput:
        if not (run and callable(run[0])):
            raise TSGError("Only TSG Retry can use this node. Remove it.")
        return io.NodeOutput(run[0](**values))


def on_load() -> None:
    follow_kept_clips()


NODES = [PickBest, Retry, RetryStep]
