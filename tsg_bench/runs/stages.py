"""The three things done to each clip. They run in turn, so the video model never shares the card."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import torch

from tsg_core.errors import TSGError
from tsg_core.files import file_hash
from tsg_core.media.write import write_video
from tsg_core.pipelines.generation import Clip, Noise

from .folder import RunFolder
from .judges import Judge
from .models import Model, Sampler
from .noise import load_noise, noise_hash, save_noise
from .plan import Plan, Task
from .profiling import profile, software
from .quality import Musiq
from .records import MAKING, RATING, Made, Record, judging

Worker = Callable[[Task, Record], Record]


class Stage(Protocol):
    @property
    def name(self) -> str: ...

    def needs(self, task: Task, record: Record) -> bool: ...

    def load(self) -> Worker:
        """Called only if there is work. What it loads is freed with the worker."""


@dataclass(frozen=True)
class Making:
    folder: RunFolder
    plan: Plan
    model: Model
    name: str = MAKING

    def needs(self, task: Task, record: Record) -> bool:
        # A judged clip may be deleted to save space.
        return self.plan.judge not in record.verdicts and not self.folder.has_video(task, record)

    def load(self) -> Worker:
        return partial(self._make, self.model.load())

    def _make(self, sampler: Sampler, task: Task, record: Record) -> Record:
        noise_file, video = self.folder.noise(task), self.folder.video(task)
        if not noise_file.exists():
            save_noise(noise_file, sampler.noise(task.case.seed))
        twins = self._twins(task)

        def replay() -> tuple[Noise, Clip]:
            noise = load_noise(noise_file)
            if twins - {noise_hash(noise)}:
                raise TSGError(
                    "The case's other clips began from other noise, so they would not be pairs. "
                    f"Delete {noise_file.parent} to make them all again."
                )
            return noise, sampler.generate(task, noise)

        (noise, clip), seconds, peak = profile(replay, self.model.device)
        write_video(video, clip.frames, clip.fps)
        hashes = noise_hash(noise), str(file_hash(video))
        made = Made(*hashes, seconds, peak, self.model.hardware, software(), clip.summary)
        same = record.made is not None and record.made.video == made.video
        return replace(record, made=made) if same else Record(made, failures=record.failures)

    def _twins(self, task: Task) -> set[str]:
        """The hashes of the noise that this case's clips have used."""
        records = (self.folder.record(Task(task.case, arm)) for arm in self.plan.arms_of(task.case.id))
        return {record.made.noise for record in records if record.made}


@dataclass(frozen=True)
class Judging:
    folder: RunFolder
    judge: Judge

    @property
    def name(self) -> str:
        return judging(self.judge.name)

    def needs(self, task: Task, record: Record) -> bool:
        return self.judge.name not in record.verdicts and self.folder.has_video(task, record)

    def load(self) -> Worker:
        return self._judge  # a labeller reads its weights at first use

    def _judge(self, task: Task, record: Record) -> Record:
        verdict = self.judge.verdict(task.case, self.folder.video(task))
        return replace(record, verdicts={**record.verdicts, self.judge.name: verdict})


@dataclass(frozen=True)
class Rating:
    folder: RunFolder
    device: torch.device
    name: str = RATING

    def needs(self, task: Task, record: Record) -> bool:
        return record.quality is None and self.folder.has_video(task, record)

    def load(self) -> Worker:
        musiq = Musiq(self.device)
        return lambda task, record: replace(record, quality=musiq.rate(self.folder.video(task)))
