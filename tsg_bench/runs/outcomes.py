"""How each planned clip of a run stands: done, failed or pending."""

from collections.abc import Mapping
from dataclasses import dataclass

from .folder import RunFolder
from .plan import Plan, Task
from .records import Record, Verdict

_UNPAIRED = "pairing: this case's clips began from different noise. Delete its folder to make them again."


@dataclass(frozen=True)
class Outcome:
    task: Task
    record: Record
    verdict: Verdict | None
    error: str | None

    @property
    def status(self) -> str:
        return "done" if self.verdict else "failed" if self.error else "pending"

    def score(self, metric: str) -> float:
        """A failed clip scores nothing, so that it stays in every total."""
        return float(self.verdict.scores[metric]) if self.verdict else 0.0


@dataclass(frozen=True)
class Run:
    name: str  # the model's, unless a report has several runs of one model
    folder: RunFolder
    plan: Plan
    outcomes: Mapping[str, Mapping[str, Outcome]]  # by case, then by arm

    @classmethod
    def read(cls, folder: RunFolder) -> "Run":
        plan = folder.plan()
        return cls(plan.model, folder, plan, {case: _outcomes(folder, plan, case) for case in plan.cases})

    @property
    def clips(self) -> list[Outcome]:
        return [outcome for arms in self.outcomes.values() for outcome in arms.values()]

    def settled(self, experiment: str) -> list[str]:
        """Its cases with no clip pending. Only they are counted, so that all arms cover the same cases."""
        planned = self.plan.experiments[experiment]
        return [
            case
            for case in planned.cases
            if all(self.outcomes[case][arm].status != "pending" for arm in planned.arms)
        ]


def _outcomes(folder: RunFolder, plan: Plan, case: str) -> dict[str, Outcome]:
    tasks = [Task(plan.cases[case], arm) for arm in plan.arms_of(case)]
    records = [folder.record(task) for task in tasks]
    paired = len({record.made.noise for record in records if record.made}) <= 1
    return {
        task.arm.name: (
            Outcome(task, record, record.verdicts.get(plan.judge), record.error(plan.judge))
            if paired
            else Outcome(task, record, None, _UNPAIRED)
        )
        for task, record in zip(tasks, records, strict=True)
    }
