"""Takes a run's clips through a stage: it skips what is done, and records and retries what fails."""

import gc
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from tqdm import tqdm

from ...errors import TSGError
from .folder import RunFolder, locked
from .plan import Shard, Task
from .records import Failure, Record
from .stages import Stage, Worker

# A clip that takes the whole process down this often is set aside once, so that the others get done.
MAX_UNFINISHED = 3


@dataclass(frozen=True)
class Runner:
    folder: RunFolder
    tasks: Sequence[Task]
    shard: Shard
    retries: int = 2

    def run(self, stage: Stage) -> int:
        """Returns how many clips it finished."""
        todo = [task for task in self.tasks if stage.needs(task, self.folder.record(task))]
        if not todo:
            return 0
        try:
            return self._work_through(stage, stage.load(), todo)
        finally:
            gc.collect()
            torch.cuda.empty_cache()

    def _work_through(self, stage: Stage, worker: Worker, todo: list[Task]) -> int:
        title = stage.name + (f", shard {self.shard.index}/{self.shard.count}" * (self.shard.count > 1))
        total, finished = len(self.tasks), 0
        with tqdm(desc=title, total=total, initial=total - len(todo), unit="clip", smoothing=0) as bar:
            for _ in range(1 + self.retries):
                failed = []
                for task in todo:
                    with locked(self.folder.case_folder(task)):
                        worked = self._attempt(stage, worker, task)
                    if worked is False:
                        failed.append(task)
                        bar.set_postfix(failed=len(failed))
                    else:
                        finished += bool(worked)
                        bar.update()
                todo = failed
        return finished

    def _attempt(self, stage: Stage, worker: Worker, task: Task) -> bool | None:
        """Whether it worked, or None if it was not tried."""
        record = self.folder.record(task)
        if not stage.needs(task, record):  # another process has done it meanwhile
            return None
        if record.unfinished >= MAX_UNFINISHED:
            self._fail(stage, task, record, f"The process ended {record.unfinished} times on this clip.")
            return None
        self.folder.save(task, replace(record, unfinished=record.unfinished + 1))
        try:
            done = worker(task, record)
        except Exception as error:  # out of memory, a NaN, a labeller's reply: none may end a run of days
            kind = "" if isinstance(error, TSGError) else f"{type(error).__name__}: "
            self._fail(stage, task, record, f"{kind}{error}")
            return False
        self.folder.save(task, replace(done, unfinished=0))
        return True

    def _fail(self, stage: Stage, task: Task, record: Record, error: str) -> None:
        failures = (*record.failures, Failure(stage.name, error))
        self.folder.save(task, replace(record, failures=failures, unfinished=0))
        tqdm.write(f"{task.case.id} {task.arm.name} failed in {stage.name}: {error}", file=sys.stderr)
