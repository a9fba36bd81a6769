"""Answers the question files of TempCompass (github.com/llyx97/TempCompass), with and without injection."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tsg_core.checker.transformers_vlm import TransformersVLM
from tsg_core.checker.video_qa.ask import yes_or_no
from tsg_core.checker.video_qa.injection import Injection
from tsg_core.checker.video_qa.viewing import Viewing
from tsg_core.errors import TSGError
from tsg_core.files import read_text, write_whole
from tsg_core.media.clip import Clip

from ..cases.built_in import require_file_name
from ..runner import Journal
from ..statistics import paired, share

CAPTIONING = "captioning"  # scored by another language model in TempCompass's own script, so not here
_OPTION = re.compile(r"(?:(\w+) )?([A-Z1-9])[.:] .*")
_SHAPE = '{"video id": {"aspect": [{"question": "...", "answer": "..."}]}}'
_CAPTION_TOKENS = 128

Arms = Mapping[str, Injection | None]
# By video, then question, then arm.
Predictions = dict[str, dict[str, dict[str, str]]]


@dataclass(frozen=True)
class Item:
    video: str
    aspect: str
    question: str
    answer: str

    @property
    def options(self) -> dict[str, str]:
        """Each possible answer, by the word that picks it. A caption has none."""
        if self.answer in ("yes", "no"):
            return {"yes": "yes", "no": "no"}
        lines = self.question.split("\n")[1:]
        options = {match[2]: line for line in lines if (match := _OPTION.fullmatch(line))}
        return options if self.answer in options.values() else {}

    @property
    def task(self) -> str:
        """The name of its file in TempCompass."""
        if not self.options or "yes" in self.options:
            return "yes_no" if self.options else CAPTIONING
        return "multi-choice" if self.answer[1] == "." else "caption_matching"

    @property
    def prompt(self) -> str:
        if not self.options or "yes" in self.options:
            return yes_or_no(self.question) if self.options else self.question
        return f"{self.question}\nReply with {' or '.join(self.options)} alone."


def read_items(places: Sequence[Path]) -> list[Item]:
    files = [
        file for place in places for file in (sorted(place.glob("[!.]*.json")) if place.is_dir() else [place])
    ]
    items = [item for file in dict.fromkeys(files) for item in _read_file(file)]
    if not items:
        raise TSGError("There are no questions there. Give TempCompass's questions folder, or its files.")
    return items


def _read_file(path: Path) -> Iterator[Item]:
    try:
        for video, aspects in json.loads(read_text(path)).items():
            require_file_name(video, "video id")
            for aspect, entries in aspects.items():
                yield from (Item(video, aspect, e["question"].strip(), e["answer"].strip()) for e in entries)
    except (json.JSONDecodeError, AttributeError, LookupError, TypeError, RecursionError) as error:
        raise TSGError(f"{path} is not a TempCompass question file, {_SHAPE}: {error}") from error


def predict(vlm: TransformersVLM, clip: Clip, items: Sequence[Item], arms: Arms) -> dict[str, dict[str, str]]:
    """The likeliest option, or a written caption, for each question and arm."""
    viewing = Viewing(vlm, clip, [item.prompt for item in items])

    def answer(item: Item, injection: Injection | None) -> str:
        if not item.options:
            return viewing.reply(item.prompt, injection, _CAPTION_TOKENS)[0]
        probabilities = viewing.read(item.prompt, list(item.options), injection).probabilities
        return list(item.options.values())[probabilities.index(max(probabilities))]

    return {
        item.question: {arm: answer(item, injection) for arm, injection in arms.items()} for item in items
    }


def open_journal(folder: Path, settings: Mapping[str, object]) -> Journal:
    return Journal("tempcompass", folder, settings, section="predictions")


def export(folder: Path, items: Sequence[Item], predictions: Predictions) -> None:
    """<arm>/<task>.json, as TempCompass's evaluation scripts read them."""
    files: dict[Path, dict[str, Any]] = {}
    for item in items:
        for arm, prediction in predictions[item.video][item.question].items():
            aspects = files.setdefault(folder / arm / f"{item.task}.json", {}).setdefault(item.video, {})
            entry = {"question": item.question, "answer": item.answer, "prediction": prediction}
            aspects.setdefault(item.aspect, []).append(entry)
    for path, data in files.items():
        write_whole(path, json.dumps(data, indent=1) + "\n")


def summarise(items: Sequence[Item], predictions: Predictions, arms: Arms) -> dict[str, dict[str, Any]]:
    """Micro-averaged accuracy for each task, each aspect and all, captions left out."""
    scored = [item for item in items if item.options]
    rows = {}
    for group in dict.fromkeys(
        [*(i.task for i in scored), *(i.aspect for i in scored), *["all"] * bool(scored)]
    ):
        members = [item for item in scored if group in (item.task, item.aspect, "all")]
        right = {arm: [predictions[i.video][i.question][arm] == i.answer for i in members] for arm in arms}
        rows[group] = {arm: asdict(share(hits)) for arm, hits in right.items()}
        if len(arms) == 2:
            rows[group]["gain"] = asdict(paired(*right.values()))
    return rows
