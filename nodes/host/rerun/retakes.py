"""The copy of the user's graph that redraws a span of a take."""

from ....tsg_core.errors import TSGError
from ....tsg_core.takes.retaking import Retaking
from .copies import Rerun
from .holding import Hold
from .keepers import CARRIED, LONG_VIDEO
from .samplers import Samplers
from .upstream import Upstream


class RetakeGraph:
    def __init__(self, upstream: Upstream) -> None:
        self.upstream, self.samplers = upstream, Samplers(upstream)
        if any(upstream.class_type(key) == LONG_VIDEO for key in self.samplers.path):
            raise TSGError(
                "A retake is made one clip at a time. Put TSG Retake before TSG Long Video: its span is "
                "still in the finished video's seconds."
            )

    def again(self, retaking: Retaking) -> Rerun:
        """Straight from the samplers: a node that chose or mended the take is not asked to do so again."""
        rerun, redraw, spec = Rerun(self.upstream), retaking.redraw, retaking.judge.spec
        for key in self.samplers.path:
            for name, slot in CARRIED.get(self.upstream.class_type(key), {}).values():
                if name in self.upstream.inputs(key):
                    rerun.replace([key, slot], self.upstream.inputs(key)[name])
        kept = set(range(spec.clock().frames)) - (redraw.latents if redraw.picture else set())
        free = redraw.seconds if redraw.sound else []
        self.samplers.patch(rerun, Hold(spec, retaking.take, kept, free, retaking.seen).patch)
        self.samplers.reseed(rerun, retaking.seed)
        return rerun
