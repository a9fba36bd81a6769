"""Questions about order on clips and their reversals, answered with and without injection."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tsg_core.checker.transformers_vlm import TransformersVLM
from tsg_core.checker.video_qa.ask import ask, yes_or_no
from tsg_core.checker.video_qa.injection import Injection
from tsg_core.checker.video_qa.viewing import Viewing
from tsg_core.errors import TSGError
from tsg_core.files import read_text
from tsg_core.media.clip import Clip

from ..cost.meters import now
from ..statistics import paired, share

# Each question, and its answer for something that is absent at first and present at last.
_QUESTIONS = {
    "Does the {} come into view during the video?": True,
    "Does the {} disappear from view during the video?": False,
    "Is the {} visible at the end of the video?": True,
    "Is the {} visible at the start of the video?": False,
}
_SHAPE = '{"clip.mp4": {"cat": "0001111"}}'


@dataclass(frozen=True)
class Trial:
    clip: str
    question: str
    reverse: bool
    truth: bool
    yes: tuple[float, ...]  # the probability of yes against no, for each beta


def read_questions(path: Path) -> dict[str, dict[str, bool]]:
    """For each clip in which something comes or goes, questions with their answers when it runs forward."""
    try:
        ends = [
            (clip, concept, (labels[0], labels[-1]))
            for clip, concepts in json.loads(read_text(path)).items()
            for concept, labels in concepts.items()
        ]
    except (json.JSONDecodeError, AttributeError, LookupError, TypeError, RecursionError) as error:
        raise TSGError(f"{path} is not JSON of the form {_SHAPE}: {error}") from error
    questions: dict[str, dict[str, bool]] = {}
    for clip, concept, (first, last) in ends:
        if {str(first), str(last)} == {"0", "1"}:
            asked = {
                yes_or_no(q.format(concept)): truth == (str(last) == "1") for q, truth in _QUESTIONS.items()
            }
            questions.setdefault(clip, {}).update(asked)
    return questions


def trials(
    vlm: TransformersVLM, clip: Clip, questions: Mapping[str, bool], injections: Sequence[Injection]
) -> Iterator[Trial]:
    viewing = Viewing(vlm, clip, list(questions), whole_reversal=True)
    for question, truth in questions.items():
        for reverse in (False, True):
            rows = [viewing.read(question, injection=i, reverse=reverse).probabilities for i in injections]
            yes = tuple(yes / (yes + no) for yes, no in rows)
            yield Trial(clip.name, question, reverse, truth != reverse, yes)


def summarise(results: Sequence[Trial], betas: Sequence[float]) -> list[dict[str, Any]]:
    """A row for each beta. The first is the baseline, and each forward trial is followed by its reversal."""
    right = [[(trial.yes[i] > 0.5) == trial.truth for trial in results] for i in range(len(betas))]
    pairs = list(zip(results[::2], results[1::2], strict=True))
    return [
        {
            "beta": beta,
            "accuracy": asdict(share(right[i])),
            "both_directions": asdict(share(list(map(all, zip(right[i][::2], right[i][1::2], strict=True))))),
            # Whether yes is likelier in the direction where it is true, however much the model favours it.
            "ranked": asdict(
                share([a.yes[i] > b.yes[i] if a.truth else b.yes[i] > a.yes[i] for a, b in pairs])
            ),
            "said_yes": sum(trial.yes[i] > 0.5 for trial in results),
            "against_plain": asdict(paired(right[0], right[i])),
        }
        for i, beta in enumerate(betas)
    ]


def cost(vlm: TransformersVLM, clip: Clip, question: str, injection: Injection) -> dict[str, float]:
    """Seconds for a one-token answer, from the sampled frames on. Warm the model up first."""
    seconds = {}
    for name, setting in (("plain", None), ("injected", injection)):
        start = now(vlm.device)
        ask(vlm, clip, question, setting, max_new_tokens=1)
        seconds[name] = now(vlm.device) - start
    return {**seconds, "ratio": seconds["injected"] / seconds["plain"]}
