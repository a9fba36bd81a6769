"""TSG Takes, which makes many takes of a prompt and sorts them into folders as it goes."""

import time
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..tsg_core.checker.retry import (
    SEEDS,
    Judge,
)
from ..tsg_core.takes.ledger import SHEET, Ledger
from ..tsg_core.takes.take import Waveform
from .checker import (
    checking_inputs,
    question_inputs,
    speech_inputs,
    tolerance_input,
)
from .host.notices import tell
from .host.progress import progress_bar
from .host.rerun.copies import Rerun
from .host.rerun.keepers import TAKES
from .host.rerun.seeded import SeededGraph
from .host.rerun.upstream import Upstream
from .host.takes.saving import Metadata, output_folder, recipe_of, save_take
from .keeping import (
    HIDDEN,
    expanded,
    first_seed_input,
    judge_of,
    require_sound_to_hear,
    takes_of,
)

MAX_TAKES = 200
_SEED_STEP = 1_009  # so that no take is that of a neighbouring seed's night, or one of TSG Retry's attempts


@dataclass
class _Loop:
    """The user's node starts it, and hands it to a copy after each take."""

    judge: Judge
    graph: SeededGraph
    metadata: Metadata
    ledger: Ledger
    folder: str
    seeds: list[int]
    result: dict[str, Any] = field(default_factory=dict)  # filed under the user's node, and kept up to date

    @property
    def waiting(self) -> list[int]:
        return [seed for seed in self.seeds if not self.ledger.of_seed(seed)]

    def sample(self) -> Rerun:
        rerun = self.graph.again(seed := self.waiting[0])
        rerun.hand_over(("images", "audio"), partial(self._keep, seed))
        rerun.change(self.graph.upstream.last, spec=None)  # a long video's would hold on to its frames
        return rerun

    def _keep(self, seed: int, images: Tensor, audio: Waveform | None = None) -> None:
        spec = self.judge.spec
        takes = takes_of(images, audio, spec)
        for index, take in enumerate(takes):
            save_take(self.ledger.unchecked(seed, index), take, spec.fps, self.metadata.naming(seed, index))
        self.ledger.load()  # an item of a list may share the folder
        for index, take in enumerate(takes):
            report = self.judge(take.images, progress_bar(), sound=take.sound)
            self.ledger.add(seed, index, len(takes), report)
        self.publish()

    def publish(self) -> None:
        entries = [entry for seed in self.seeds for entry in self.ledger.of_seed(seed)]
        passed, made = sum(entry.satisfied for entry in entries), len(self.seeds) - len(self.waiting)
        self.result.update(folder=self.folder, passed=passed, takes=[asdict(entry) for entry in entries])
        text = (
            f"Seeds done: {made} of {len(self.seeds)}. Takes that passed: {passed} of {len(entries)}. "
            f"Open {self.folder}/{SHEET} in the output folder to see them all."
        )
        tell(None, text, warn=bool(entries) and not passed, key=f"takes {self.graph.upstream.item}")


class Takes(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id=TAKES,
            display_name="TSG Takes",
            category="TSG",
            description="Makes many takes, and sorts them into those that passed and those that did not.",
            search_aliases=["overnight", "batch of seeds", "contact sheet"],
            is_output_node=True,
            enable_expand=True,
            accept_all_inputs=True,
            inputs=[
                io.Image.Input("images", lazy=True, tooltip="From VAE Decode."),
                first_seed_input(),
                io.Int.Input("takes", default=20, min=1, max=MAX_TAKES, tooltip="How many seeds to sample."),
                io.String.Input(
                    "folder",
                    default="takes",
                    tooltip="Inside ComfyUI's output folder. Takes that it already holds are not made again.",
                ),
                *checking_inputs(),
                *question_inputs(),
                tolerance_input(),
                *speech_inputs(lazy=True),
            ],
            outputs=[io.Int.Output("passed", tooltip="How many of the takes are satisfied.")],
            hidden=HIDDEN,
        )

    @classmethod
    def fingerprint_inputs(cls, **_: object) -> float:
        """The folder says what is left to do, and it may have changed since the last job."""
        return time.time()

    @classmethod
    def check_lazy_status(cls, **inputs: object) -> list[str]:
        """Every take is made by a copy, so that one which is already in the folder is not sampled."""
        if "earlier" not in inputs:
            require_sound_to_hear(inputs)
        return []

    @classmethod
    def execute(
        cls,
        seed: int,
        takes: int,
        folder: str,
        images: None = None,
        audio: None = None,
        earlier: object = None,
        added: None = None,
        **settings: Any,
    ) -> io.NodeOutput:
        if isinstance(earlier, _Loop):
            loop, own = earlier, {}
        else:
            prompt, node_id = cls.hidden.dynprompt, cls.hidden.unique_id
            graph = SeededGraph(Upstream(prompt, node_id))
            metadata = Metadata(prompt, cls.hidden.extra_pnginfo, node_id, graph.takes_lists)
            seeds = [(seed + number * _SEED_STEP) % SEEDS for number in range(takes)]
            loop = _Loop(
                judge_of(**settings),
                graph,
                metadata,
                Ledger(output_folder(folder), recipe_of(graph)),
                folder,
                seeds,
            )
            loop.publish()
            own = {"tsg_result": [loop.result]}
        if loop.waiting:
            return expanded(loop.sample(), cls, loop, own)
        return io.NodeOutput(loop.result["passed"], ui=own or None)


NODES = [Takes]
