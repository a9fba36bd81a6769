"""How often retrying with new seeds ends in a satisfied clip, on the tiny model."""

from collections.abc import Sequence
from random import Random

from torch import Tensor

from ...checker.check import check
from ...checker.report import Report
from ...checker.retry import Attempt, retry
from ...checker.rule import RuleLabeller
from ...media.clip import sample_frames
from ...steering.settings import Settings
from ...testbed.cases import Case
from ...testbed.pixels import label_frames
from ...testbed.sampling import TinyModel, noise
from ...testbed.world import FPS, decode

_RULE = RuleLabeller("pixel rule", label_frames)


def retry_runs(
    model: TinyModel, case: Case, seed: int, count: int, budget: int
) -> list[Sequence[Attempt[Tensor]]]:
    """`count` runs of what TSG Retry does: steer, decode, check 21 frames, and go on to the next seed."""
    rng = Random(f"{seed} {case.id}")
    firsts = [rng.getrandbits(32) for _ in range(count)]

    def sample(seeds: Sequence[int]) -> Tensor:
        return model.sample(case.prompt, noise(seeds), model.steering(case, Settings()))

    def judge(clip: Tensor) -> Report:
        return check(sample_frames(decode(clip, scale=1), FPS), case.grid.spec, _RULE)

    # Every run makes its first attempt, so those are sampled as one batch.
    ready = dict(zip(firsts, sample(firsts), strict=True))

    def make(seed: int) -> Tensor:
        return ready[seed] if seed in ready else sample([seed])[0]

    return [retry(make, judge, range(first, first + budget)) for first in firsts]
