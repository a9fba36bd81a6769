"""A run on disk. Each file is written whole and belongs to one case, so shards merge by copying.

run.json
cases/<case>/noise.safetensors, <arm>.mp4, <arm>.json
"""

from dataclasses import asdict, dataclass
from pathlib import Path

from tsg_core.errors import TSGError
from tsg_core.files import file_hash

from ..store import Damaged, locked, read_versioned, require_own_folder, write_versioned
from .plan import Plan, Task
from .records import Record


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def _plan_file(self) -> Path:
        return self.path / "run.json"

    @property
    def begun(self) -> bool:
        return self._plan_file.is_file()

    def plan(self) -> Plan:
        path = self._plan_file
        if not self.begun:
            raise TSGError(f"{self.path} holds no run.json. Give the --out folder of `tsg bench run`.")
        advice = "Delete it and repeat the command that began the run; finished clips are kept."
        return read_versioned(path, Plan.from_dict, advice)

    def begin(self, plan: Plan) -> None:
        """Store the plan, or add it to the one that is there."""
        self.require_free()
        with locked(self.path):
            whole = self.plan().continued_by(plan) if self.begun else plan
            write_versioned(self._plan_file, asdict(whole))

    def require_free(self) -> None:
        require_own_folder(self.path, "run.json", "cases/*/noise.safetensors")

    def case_folder(self, task: Task) -> Path:
        return self.path / "cases" / task.case.id

    def noise(self, task: Task) -> Path:
        return self.case_folder(task) / "noise.safetensors"

    def video(self, task: Task) -> Path:
        return self.case_folder(task) / f"{task.arm.name}.mp4"

    def record(self, task: Task) -> Record:
        """A record that is missing, or was cut short by a power failure or a copy, is work still to do."""
        try:
            return read_versioned(self.video(task).with_suffix(".json"), Record.from_dict)
        except Damaged:
            return Record()

    def save(self, task: Task, record: Record) -> None:
        write_versioned(self.video(task).with_suffix(".json"), asdict(record))

    def has_video(self, task: Task, record: Record) -> bool:
        return record.made is not None and file_hash(self.video(task)) == record.made.video
