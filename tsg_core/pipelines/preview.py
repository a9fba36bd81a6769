"""Shows a caller the denoised prediction of each step of a stock pipeline, while its own loop runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from itertools import count
from typing import Any

from torch import Tensor

from ..patching import shadowed


@contextmanager
def previewing(scheduler: Any, look: Callable[[int, Tensor], None]) -> Iterator[None]:
    """Calls `look` with the number of steps done and the clean latents that the model then expects.

    Enter it before TSG is attached, so that it sees the guided prediction. `look` may raise to end the run.
    """
    stock_step, steps = scheduler.step, count()

    @wraps(stock_step)  # CogVideoX reads the signature to decide whether to pass the generator
    def step(prediction: Tensor, *args: Any, **kwargs: Any) -> Any:
        index, result = next(steps), stock_step(prediction, *args, **kwargs)
        # CogVideoX's schedulers return it. For a flow, it is x - sigma v.
        denoised = result[1] if result[1:] else args[1] - float(scheduler.sigmas[index]) * prediction
        look(index + 1, denoised)
        return result

    with shadowed(scheduler, "step", step):
        yield
