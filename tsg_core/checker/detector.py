"""Labels from an object detector."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import torch
from PIL import Image

from ..devices import choose_device
from ..errors import TSGError, require
from ..language.folding import fold_name
from ..media.clip import Clip
from .checkpoints import Checkpoint, Resident
from .labels import Labels, Progress, Subject, Trace, each_frame

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
DEFAULT_THRESHOLD = 0.5


class Detector(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def identity(self) -> str: ...

    @property
    def threshold(self) -> float: ...

    @property
    def classes(self) -> Sequence[str]: ...

    def confidences(self, image: Image.Image) -> Mapping[str, float]:
        """The best box's confidence for each class that has a box, under the model's own class names."""


def load_detector(
    source: str | Path = DEFAULT_DETECTOR,
    device: str | torch.device | None = None,
    threshold: float | None = None,
) -> "DetectorLabeller":
    """A transformers detector from a hub id or a folder, or an Ultralytics one from its .pt file."""
    if threshold is not None and not 0 < threshold < 1:
        raise TSGError(f"The detector's threshold must lie between 0 and 1, not {threshold}.")
    if str(source).endswith(".pt"):
        return DetectorLabeller(UltralyticsDetector(Path(source), choose_device(device), threshold))
    return DetectorLabeller(TransformersDetector(Checkpoint.find(source), choose_device(device), threshold))


class TransformersDetector(Resident):
    def __init__(self, checkpoint: Checkpoint, device: torch.device, threshold: float | None = None) -> None:
        model_class = checkpoint.model_class("MODEL_FOR_OBJECT_DETECTION_MAPPING")
        if model_class is None:
            raise TSGError(
                f"{checkpoint.source} is a {checkpoint.config.model_type} model, not an object detector with "
                f"a fixed list of classes. Choose one such as {DEFAULT_DETECTOR}."
            )
        super().__init__(checkpoint, model_class, device, torch.float32)
        self.threshold = threshold or DEFAULT_THRESHOLD
        self.classes = [name for name in checkpoint.config.id2label.values() if name != "N/A"]

    @cached_property
    def _processor(self) -> Any:
        return self.checkpoint.load_processor()

    def confidences(self, image: Image.Image) -> Mapping[str, float]:
        inputs = self._processor(images=[image], return_tensors="pt").to(self.device)
        with self.running():
            outputs = self.model(**inputs)
            if not outputs.logits.isfinite().any():
                raise TSGError(f"{self.name} gave NaN for a frame. Download it again, or choose another.")
            boxes = self._processor.post_process_object_detection(outputs, threshold=0)[0]
        names = [self.checkpoint.config.id2label[index] for index in boxes["labels"].tolist()]
        return _best(names, boxes["scores"].tolist())


class UltralyticsDetector:
    """The detector of the paper's TempoControl comparison, with its prediction defaults.

    Its weights are pickles, which can run code, so no node offers it.
    """

    def __init__(self, file: Path, device: torch.device, threshold: float | None = None) -> None:
        self._yolo = require("ultralytics", "A YOLO detector").YOLO(str(file))
        self._device = device
        self.name = file.name
        self.identity = f"{file.resolve()} {file.stat().st_mtime_ns if file.exists() else ''}"
        self.threshold = threshold or 0.25
        self.classes = list(self._yolo.names.values())

    def confidences(self, image: Image.Image) -> Mapping[str, float]:
        boxes = self._yolo.predict(image, conf=self.threshold, device=self._device, verbose=False)[0].boxes
        return _best([self._yolo.names[int(index)] for index in boxes.cls.tolist()], boxes.conf.tolist())


def _best(names: Iterable[str], scores: Iterable[float]) -> dict[str, float]:
    return {name: score for score, name in sorted(zip(scores, names, strict=True))}


@dataclass(frozen=True)
class DetectorLabeller:
    """A concept is present when a box of its class reaches the threshold. Nothing is ever unclear."""

    detector: Detector
    joint = False

    @property
    def name(self) -> str:
        return f"{self.detector.name} (detector, threshold {self.detector.threshold:g})"

    @property
    def identity(self) -> str:
        return f"detector 1 {self.detector.identity} {self.detector.threshold}"

    def detect(self, images: Iterable[Image.Image]) -> list[set[str]]:
        """The classes found in each image, as the model names them."""
        found = map(self.detector.confidences, images)
        return [{name for name, score in best.items() if score >= self.detector.threshold} for best in found]

    def label(self, clip: Clip, subjects: Sequence[Subject], progress: Progress | None = None) -> Labels:
        classes = {subject.name: self._class_of(subject) for subject in subjects}
        found = [self.detector.confidences(frame) for frame in each_frame(clip, progress)]
        return Labels(
            {name: self._trace([best.get(c, 0.0) for best in found]) for name, c in classes.items()}
        )

    def _trace(self, scores: Sequence[float]) -> Trace:
        threshold = self.detector.threshold
        # Odds relative to the threshold's, so that a probability above a half means present.
        odds = [(score * (1 - threshold), (1 - score) * threshold) for score in scores]
        return Trace(tuple(s >= threshold for s in scores), tuple(yes / (yes + no) for yes, no in odds))

    def _class_of(self, subject: Subject) -> str:
        known = {fold_name(name): name for name in self.detector.classes}
        wanted = fold_name(subject.description)
        if wanted in known:
            return known[wanted]
        near = [name for name in known if name in wanted.split()] or get_close_matches(wanted, known)
        hint = f"Its nearest: {', '.join(near)}" if near else f"It knows: {', '.join(known)}"
        raise TSGError(
            f'{self.detector.name} has no class "{subject.description}", so it would never find '
            f'{subject.name}. Name one of its classes after "as" in a let line, or use a VLM. {hint}.'
        )
