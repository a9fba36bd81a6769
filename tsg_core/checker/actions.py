"""Labels actions, camera moves and timed sentences from a short run of frames around each sample."""

import functools
import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from PIL import Image

from ..errors import TSGError
from ..language.descriptions import has_direction, is_action, is_camera_move
from ..language.spec import SpecGrid
from ..media.clip import Clip, digest_of
from .cache import CachedLabeller, MemoryStore, Store, remembered, unwrapped
from .labels import Label, Labeller, Labels, Progress, Subject, Trace
from .vlm import VLM, YES_NO
from .yes_no import MIN_ANSWERED, label_for

REACH = Fraction(1, 4)  # seconds from a run's middle frame to its first and to its last
# A run then costs about as many tokens as one frame of 832 x 480.
_MAX_AREA = 832 * 480 // 3
# Odds of yes that differ by less than this factor are the same answer.
_CLEARLY = 3
_SURELY_NOT = 0.1
# A sentence that clearly fits better than its rivals needs only this probability of yes.
_PLAUSIBLE = 0.25

Run = Sequence[Image.Image]


def caption_question(description: str) -> str:
    words = " ".join(description.split()).rstrip(".。")
    asked = (
        words if words.endswith(("?", "？")) else f'Is this a good caption for these video frames: "{words}"?'
    )
    return f"{asked} Answer yes or no."


def choice_question(first: str, second: str) -> str:
    return f"What happens in this video?\nChoices:\nA. {first}\nB. {second}\nAnswer with the letter."


def vlm_of(labeller: Labeller) -> VLM | None:
    vlm = getattr(unwrapped(labeller), "vlm", None)
    return vlm if isinstance(vlm, VLM) else None


def action_labeller(labeller: Labeller, grid: SpecGrid) -> "ActionLabeller | None":
    """For the spec's actions and sentences. None if it has none, or if the labeller is not a VLM."""
    concepts = [grid.spec.concept(name) for name in grid.concepts]
    moving = {c.name: c.description for c in concepts if c.sentence or is_action(c.description)}
    if not (moving and (vlm := vlm_of(labeller))):
        return None
    spans: dict[str, set[int]] = {concept.name: set() for concept in concepts if concept.sentence}
    for window in grid.windows():
        if window.present and window.concept in spans:
            spans[window.concept].update(range(window.first, window.last + 1))
    rivals = {
        name: tuple(sorted(moving[other] for other in spans if other != name and not span & spans[other]))
        for name, span in spans.items()
    }
    store = labeller.store if isinstance(labeller, CachedLabeller) else MemoryStore()
    timed = frozenset(window.concept for window in grid.windows() if not window.present)
    return ActionLabeller(vlm, frozenset(moving), rivals, store, timed)


@dataclass(frozen=True)
class ActionLabeller:
    """Asks whether each description fits a run. If two rival sentences both do, it asks which fits better."""

    vlm: VLM
    names: frozenset[str]
    rivals: Mapping[str, tuple[str, ...]]  # for a sentence, those that are never wanted at the same time
    store: Store
    timed: frozenset[str] = frozenset()  # those that are to be absent at some time
    _controlled: set[str] = field(default_factory=set)
    identity = None  # it stores its own answers, which depend on the neighbouring frames
    joint = True

    @property
    def name(self) -> str:
        return f"{self.vlm.name} (runs of frames)"

    def label(self, clip: Clip, subjects: Sequence[Subject], progress: Progress | None = None) -> Labels:
        descriptions = sorted({subject.description for subject in subjects})
        found: dict[str, list[float]] = {subject.name: [] for subject in subjects}
        surest: dict[str, Run] = {}
        lasting = functools.cache(lambda: self._lasting(clip, descriptions))
        for done, run in enumerate(_runs(clip)):
            if progress:
                progress(done, len(clip.indices))
            fits = dict(zip(descriptions, self._fits(run, descriptions), strict=True))
            for subject in subjects:
                probability = self._settled(run, subject, fits, lasting)
                if label_for(probability) and probability > max(found[subject.name], default=0):
                    surest[subject.name] = run
                found[subject.name].append(probability)
        if progress:
            progress(len(clip.indices), len(clip.indices))
        traces = {}
        for subject in subjects:
            labels = tuple(map(label_for, found[subject.name]))
            doubts = (_unsure(subject, labels), self._blindness(subject, surest.get(subject.name)))
            traces[subject.name] = Trace(labels, tuple(found[subject.name]), " ".join(filter(None, doubts)))
        return Labels(traces)

    def _settled(
        self, run: Run, subject: Subject, fits: Mapping[str, float], lasting: Callable[[], Collection[str]]
    ) -> float:
        """The probability that the run shows the subject; a half if the model cannot tell."""
        own, fit = subject.description, fits[subject.description]
        if is_camera_move(own) and fit >= _SURELY_NOT:
            # Single frames say nothing of a camera move, so only a difference from the reversal counts.
            (backwards,) = self._fits(run[::-1], [own])
            if not _likelier(fit, backwards):
                return min(fit, 1 - backwards, _SURELY_NOT) if _likelier(backwards, fit) else 0.5
        rivals = [other for other in self.rivals.get(subject.name, ()) if other in fits]
        if not rivals:
            needs_motion = has_direction(own) or (is_action(own) and subject.name in self.timed)
            is_scenery = needs_motion and label_for(fit) and own in lasting() and not self._moves(run, own)
            return 0.5 if is_scenery else fit
        rival = max(rivals, key=fits.__getitem__)
        if not (label_for(fit) and label_for(fits[rival])):
            stands_out = fit >= _PLAUSIBLE and _likelier(fit, fits[rival])
            return max(fit, fit / (fit + fits[rival])) if stands_out else fit
        # A sentence that fits from end to end says less about this run than one that does not.
        if (own in lasting()) != (rival in lasting()):
            return fit if rival in lasting() else 1 - fits[rival]
        # Where both fit from end to end they are of one scene, and only movement can tell them apart.
        if own in lasting() and not (self._moves(run, own) or self._moves(run, rival)):
            return 0.5
        return self._chosen(run, own, rival)

    def _moves(self, run: Run, words: str) -> bool:
        """Whether the words fit the run clearly better than they fit it played backwards, or frozen."""
        control = run[::-1] if has_direction(words) else [run[len(run) // 2]] * len(run)
        return _likelier(*self._fits(run, [words]), *self._fits(control, [words]))

    def _lasting(self, clip: Clip, descriptions: Sequence[str]) -> set[str]:
        """Those that fit both the first run of the whole clip and the last."""
        ends = _runs(clip.at([0, clip.length - 1]) if clip.footage else clip)
        rows = [self._fits(run, descriptions) for run in ends]
        return {words for words, *fits in zip(descriptions, *rows, strict=True) if label_for(min(fits))}

    def _chosen(self, run: Run, own: str, rival: str) -> float:
        # Small models favour a letter, so the choice counts only if it is the same in both orders.
        first, second = sorted((own, rival))
        one, other = self._shares(run, [choice_question(first, second), choice_question(second, first)], "AB")
        votes = (one, 1 - other) if own == first else (1 - one, other)
        return sum(votes) / 2 if label_for(votes[0]) == label_for(votes[1]) is not None else 0.5

    def _blindness(self, subject: Subject, run: Run | None) -> str:
        """Tries the surest run again without the movement, to learn whether the model saw it."""
        words = subject.description
        if run is None or subject.name in self._controlled or is_camera_move(words):
            return ""
        self._controlled.add(subject.name)
        if has_direction(words):
            changed, unseen = "played backwards", "which way it goes"
        elif is_action(words):
            changed, unseen = "frozen", "whether anything moves"
        else:
            return ""
        if self._moves(run, words):
            return ""
        return (
            f'The model finds "{words}" just as well in the same frames {changed}, so it cannot tell '
            f"{unseen}. It has only recognised the scene."
        )

    def _fits(self, run: Run, descriptions: Sequence[str]) -> list[float]:
        return self._shares(run, list(map(caption_question, descriptions)), YES_NO)

    def _shares(self, run: Run, questions: Sequence[str], answers: Sequence[str]) -> list[float]:
        """For each question, the first answer's probability against the second's."""

        def ask(missing: Sequence[str]) -> list[float]:
            rows = self.vlm.answer_probabilities(run, missing, tuple(answers))
            if not all(math.isfinite(first + second) for first, second in rows):
                raise TSGError(
                    f"The probabilities of {self.vlm.name} are NaN. Run it in bfloat16 or on the CPU."
                )
            return [a / (a + b) if a + b >= MIN_ANSWERED else 0.5 for a, b in rows]

        return remembered(self.store, ("run", self.vlm.identity, digest_of(run)), questions, ask)


def _likelier(one: float, other: float) -> bool:
    return one * (1 - other) > _CLEARLY * other * (1 - one)


def _unsure(subject: Subject, labels: Sequence[Label]) -> str:
    if None not in labels:
        return ""
    return (
        f'The model cannot tell whether "{subject.description}" fits {labels.count(None)} of {len(labels)} '
        "runs of frames, which are labelled unclear."
    )


def _runs(clip: Clip) -> Iterator[Run]:
    """Three small frames for each sample. At the clip's ends the run lies further in."""
    known = range(clip.length) if clip.footage else clip.indices
    reach = max(1, round(REACH * (len(known) - 1) / clip.seconds)) if clip.footage else 1
    reach = min(reach, (len(known) - 1) // 2)
    middles = [min(max(known.index(index), reach), len(known) - 1 - reach) for index in clip.indices]
    runs = [[known[at] for at in (m - reach, m, m + reach)] if reach else list(known) for m in middles]
    wanted = sorted(set(itertools.chain.from_iterable(runs)))
    decoded = zip(wanted, map(_small, clip.at(wanted).frames), strict=True)
    held: dict[int, Image.Image] = {}
    for run in runs:
        held = {index: frame for index, frame in held.items() if index >= run[0]}
        while run[-1] not in held:
            held.update([next(decoded)])
        yield [held[index].resize(held[run[0]].size) for index in run]


def _small(frame: Image.Image) -> Image.Image:
    scale = min(1, math.sqrt(_MAX_AREA / (frame.width * frame.height)))
    return frame.resize((max(1, round(frame.width * scale)), max(1, round(frame.height * scale))))
