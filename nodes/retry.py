"""TSG Retry, which tries new seeds until the spec holds."""

from dataclasses import dataclass, field
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..tsg_core.checker.retry import (
    EARLY,
    Attempt,
    Judge,
    Search,
    attempts_to_dict,
    next_seed,
)
from ..tsg_core.takes.take import Take
from .checker import (
    checking_inputs,
    question_inputs,
    speech_inputs,
    tolerance_input,
    verdict_outputs,
)
from .host.notices import log, tell
from .host.progress import progress_bar
from .host.rerun.copies import Rerun, unavailable
from .host.rerun.early import EarlyLook
from .host.rerun.keepers import RETRY
from .host.rerun.seeded import SeededGraph
from .host.rerun.upstream import Upstream
from .host.results.check_panel import show_attempts
from .host.takes.saving import Metadata, Spare
from .host.takes.wiring import require_whole_takes
from .keeping import (
    HIDDEN,
    Keeper,
    clips_of,
    expanded,
    finish,
    first_seed_input,
    judge_of,
    keep_safe,
    require_sound_to_hear,
    takes_of,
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
    takes: dict[int | None, list[Take]] = field(default_factory=dict)  # by seed
    # ComfyUI files a copy's outputs under an id of its own. This is filed under the user's node before the
    # first copy runs, and is then kept up to date.
    result: dict[str, Any] = field(default_factory=dict)

    @property
    def _key(self) -> str:
        return f"result {self.graph.upstream.item}"

    def sample(self) -> Rerun:
        self.look = None
        if self.early_check and self.search.may_drop:
            self.look = EarlyLook(self.early_check, self._preview)
        return self.graph.again(self.seed, self.look.watch if self.look else None)

    def _preview(self, images: Tensor) -> None:
        spec = self.search.judge.spec
        if len(images) % spec.made_length:
            made = f"this sampler makes {len(images)} frames, and the spec is for {spec.length}"
            tell(None, f"The early check was skipped: {made}.", warn=True)
        else:
            self.search.preview(self.seed, clips_of(images, spec), progress_bar())

    def record(self, images: Tensor | None, seed: int, latent: object, audio: Any) -> None:
        search = self.search
        if images is not None:
            takes = self.takes[seed] = takes_of(images, audio, search.judge.spec)
            search.add(seed, [take.images for take in takes], progress_bar(), [take.sound for take in takes])
            self.latents[seed] = latent
        latest = search.attempts[-1]
        verdict = "dropped at the early check" if latest.dropped else latest.report.headline
        log(f"Attempt {search.seeds} of {search.budget}, seed {seed}: {verdict}")
        show_attempts(None, search.attempts, budget=search.budget)
        self.seed = next_seed(seed)
        work_remains = not search.done or any(attempt.report.finish for attempt in search.attempts)
        if work_remains and (leader := search.leader) and not leader.report.satisfied:
            keep_safe(self.spare, leader, self.takes[leader.seed][leader.index].audio, self._key)
            self._publish(leader)

    def finish(self) -> tuple[list[Any], dict[str, Any]]:
        search, kept = self.search, self.search.result()
        note = f"kept seed {kept.seed} after {search.seeds} of {search.budget} attempts"
        take = self.takes[kept.seed][kept.index]
        values, shown = finish(
            search.attempts, take, search.judge.spec, self.spare, self._key, note, search.budget
        )
        self._publish(kept)
        latent = self.latents[kept.seed] or unavailable("Connect the sampler's latent to TSG Retry too.")
        audio = take.audio or unavailable("Connect the decoded audio to TSG Retry too.")
        return [kept.video, kept.seed, *values, latent, audio], shown

    def _publish(self, kept: Attempt[Tensor]) -> None:
        self.result.clear()
        self.result.update(attempts_to_dict(self.search.attempts), seed=kept.seed, **self.spare.entry)


class Retry(Keeper):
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
                first_seed_input(),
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
            hidden=HIDDEN,
        )

    @classmethod
    def check_lazy_status(cls, early_check: float = 0.0, **inputs: object) -> list[str]:
        """No images are made for a seed that was dropped, or for one that a watched copy is to sample."""
        if isinstance(loop := inputs.get("earlier"), _Loop):
            wanted = not (loop.look and loop.look.dropped)
        else:
            graph = SeededGraph(Upstream(cls.hidden.dynprompt, cls.hidden.unique_id))
            require_whole_takes(cls.hidden.dynprompt.get_original_prompt(), cls.hidden.unique_id)
            require_sound_to_hear(inputs)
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
            loop = cls._start(judge_of(**settings), seed, budget, early_check)
            own = {"tsg_result": [loop.result]}
            if images is not None:
                loop.record(images, seed, latent, audio)
        if not loop.search.done:
            return expanded(loop.sample(), cls, loop, own)
        values, shown = loop.finish()
        # ComfyUI joins what the items of a list show, key by key, so all must show the same keys.
        return io.NodeOutput(*values, ui=own if own and loop.graph.takes_lists else shown | own)

    @classmethod
    def _start(cls, judge: Judge, seed: int, budget: int, early_check: float) -> _Loop:
        prompt, node_id = cls.hidden.dynprompt, cls.hidden.unique_id
        graph = SeededGraph(Upstream(prompt, node_id))
        metadata = Metadata(prompt, cls.hidden.extra_pnginfo, node_id, graph.takes_lists)
        return _Loop(Search(judge, budget), graph, Spare(judge.spec.fps, metadata), early_check, seed)


NODES = [Retry]
