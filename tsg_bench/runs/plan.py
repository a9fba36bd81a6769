"""What a run is to do: its model, cases and arms. A later command may add to a plan but never change it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from tsg_core.errors import TSGError

from ..arms import Arm
from ..baselines import settings_of
from ..cases.built_in import Case, Target, choose
from ..store import require_same

Benchmark = Literal["built-in", "testbed", "tempocontrol", "own"]


@dataclass(frozen=True)
class Task:
    """One clip."""

    case: Case
    arm: Arm


@dataclass(frozen=True)
class Shard:
    index: int = 0
    count: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.index < self.count:
            raise TSGError(f"There is no shard {self.index} of {self.count}. Count from 0, as in 0/4 to 3/4.")


@dataclass(frozen=True)
class Experiment:
    """Every one of the arms on every one of the cases. The first arm is the baseline."""

    cases: tuple[str, ...]
    arms: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    model: str
    sampling: Mapping[str, Any]  # all that decides a clip, but for its case and arm
    benchmark: Benchmark
    judge: str
    cases: Mapping[str, Case]
    arms: Mapping[str, Arm]
    experiments: Mapping[str, Experiment]

    def including(self, name: str, cases: Sequence[Case], arms: Sequence[Arm]) -> "Plan":
        old = self.experiments.get(name, Experiment((), ()))
        experiment = Experiment(
            tuple(sorted({*old.cases, *(case.id for case in cases)})),
            tuple(dict.fromkeys([*old.arms, *(arm.name for arm in arms)])),
        )
        return replace(
            self,
            cases=dict(sorted({**self.cases, **{case.id: case for case in cases}}.items())),
            arms={**self.arms, **{arm.name: arm for arm in arms}},
            experiments={**self.experiments, name: experiment},
        )

    def with_experiments(
        self, arms: Mapping[str, Sequence[Arm]], cases: Sequence[Case], subset: int
    ) -> "Plan":
        """The main experiment takes all the cases, and the others one subset of them (appendix E.4)."""
        plan, few = self, choose(cases, limit=subset)
        for name in arms:
            plan = plan.including(name, cases if name == "main" else few, arms[name])
        return plan

    def continued_by(self, new: "Plan") -> "Plan":
        """Both plans' work under the newer one's judge. Raises if their clips could not be compared."""
        require_same(self._facts(), new._facts())
        plan = replace(self, judge=new.judge)
        for name, experiment in new.experiments.items():
            cases, arms = [new.cases[c] for c in experiment.cases], [new.arms[a] for a in experiment.arms]
            plan = plan.including(name, cases, arms)
        return plan

    def _facts(self) -> dict[str, object]:
        facts = {"the model": self.model, "the benchmark": self.benchmark, **self.sampling}
        for arm in self.arms.values():
            settings = asdict(arm.settings) if arm.settings else {}
            facts |= {f"{key} of {arm.name}": value for key, value in settings.items()}
        for case in self.cases.values():
            # Ids that differ only in letter case would share a folder on Windows.
            facts |= {f"the {key} of case {case.id.casefold()}": value for key, value in vars(case).items()}
        return facts

    def arms_of(self, case: str) -> list[Arm]:
        used = {arm for e in self.experiments.values() if case in e.cases for arm in e.arms}
        return [arm for name, arm in self.arms.items() if name in used]

    def tasks(self, shard: Shard | None = None) -> list[Task]:
        """A case's clips stay on one shard. Dealing the largest cases first evens out the shards."""
        shard = shard or Shard()
        groups = [[Task(case, arm) for arm in self.arms_of(name)] for name, case in self.cases.items()]
        groups.sort(key=len, reverse=True)
        return [task for group in groups[shard.index :: shard.count] for task in group]

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Plan":
        cases = [
            Case(**{**case, "targets": tuple(Target(**target) for target in case["targets"])})
            for case in data["cases"].values()
        ]
        arms = [
            Arm(**{**arm, "settings": arm["settings"] and settings_of(**arm["settings"])})
            for arm in data["arms"].values()
        ]
        case_named, arm_named = {case.id: case for case in cases}, {arm.name: arm for arm in arms}
        plan = cls(data["model"], dict(data["sampling"]), data["benchmark"], data["judge"], {}, arm_named, {})
        for name, used in data["experiments"].items():
            plan = plan.including(
                name, [case_named[c] for c in used["cases"]], [arm_named[a] for a in used["arms"]]
            )
        return plan
