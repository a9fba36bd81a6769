"""Takes a run's clips through a stage, and records each attempt that fails."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from tqdm import tqdm

from tsg_core.errors import TSGError

from ..runner import work_through
from ..store import locked
from .folder import RunFolder
from .plan import Shard, Task
from .records import Failure, Record
from .stages import Stage, Worker

# A clip that takes the whole process down this often is set aside once, so that the others get done.
MAX_UNFINISHED = 3


@dataclass(frozen=True)
class Attempts:
    folder: RunFolder
    tasks: Sequence[Task]
    shard: Shard
    retries: int = 2

    def run(self, stage: Stage) -> int:
        """Returns how many clips it finished."""
        finished: list[Task] = []

        def attempt(worker: Worker, task: Task) -> bool:
            with locked(self.folder.case_folder(task)):
                worked = self._attempt(stage, worker, task)
            if worked:
                finished.append(task)
            return worked is not False

        work_through(
            stage.name + f", shard {self.shard.index}/{self.shard.count}" * (self.shard.count > 1),
            self.tasks,
            lambda task: stage.needs(task, self.folder.record(task)),
            lambda: partial(attempt, stage.load()),
            self.retries,
        )
        return len(finished)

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
