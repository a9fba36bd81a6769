"""What every way of steering offers a host: answers to its attention calls, and a record of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager

from torch import Tensor

from ..errors import TSGError
from ..language.spec import SpecGrid
from ..patching import Kernel
from .binding import Binding
from .ledger import Ledger
from .settings import Settings
from .sound import Soundtrack
from .traces import Traces

# For each frame of a pass's queries, its frame in the spec. None is one to leave alone.
Frames = Sequence[int | None]

_ZERO_BIAS = "every bias was zero, so the video is unsteered. Check that the spec asks for something"


class BaseSteering(ABC):
    """Biases the attention calls of one prompt's passes, for one sampling run.

    Tensors are [clips, heads, tokens, dim] with any strides. Video tokens are frame-major. `kernel` is the
    attention that the host would have used. Planned mode calls it; the paper's method has its own.
    """

    def __init__(
        self, grid: SpecGrid, binding: Binding, settings: Settings, layers: int, record: bool
    ) -> None:
        unbound = [name for name in grid.concepts if not binding.tokens.get(name)]
        if unbound or not grid.concepts:
            raise TSGError(
                f"No prompt tokens are bound to {', '.join(unbound) or 'any concept'}. "
                "Encode the prompt with the same spec that steers it."
            )
        self.grid, self.binding, self.settings = grid, binding, settings
        self.layers = settings.select_layers(layers)
        self.ledger = Ledger(self.layers, record)
        self._frames: Frames = range(grid.frames)  # of the current pass

    def selects(self, layer: int) -> bool:
        return layer in self.layers

    @property
    def passes(self) -> int:
        return self.ledger.passes

    @property
    def steps(self) -> int:
        return len(self.ledger.steps)

    def begin_step(self, step: Hashable) -> bool:
        """Whether this step is steered towards another goal than the one before."""
        return False

    @contextmanager
    def steered_pass(
        self,
        step: Hashable = None,
        hint: str = "",
        frames: Frames | None = None,
        excused: Callable[[], bool] = lambda: False,
    ) -> Iterator[None]:
        """Wraps one steered forward pass, and fails if a selected layer never reached this object.

        A host that knows of a good reason for that, such as a cache, says so afterwards through `excused`.
        """
        self.begin_step(step)
        self._frames = range(self.grid.frames) if frames is None else frames
        with self.ledger.counting(step, hint, excused):
            yield

    @abstractmethod
    def cross(
        self,
        layer: int,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        scale: float | None = None,
        kernel: Kernel | None = None,
    ) -> Tensor:
        """Steered attention of video queries to text keys."""

    @abstractmethod
    def joint(
        self,
        layer: int,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        text_keys: int,
        scale: float | None = None,
        kernel: Kernel | None = None,
        sound: Soundtrack | None = None,
    ) -> Tensor:
        """Steered attention over `text_keys` tokens followed by the video's. Those end with any `sound`."""

    @abstractmethod
    def sound(
        self, layer: int, q: Tensor, k: Tensor, v: Tensor, sound: Soundtrack, kernel: Kernel | None = None
    ) -> Tensor:
        """Steered attention of audio queries to text keys."""

    @abstractmethod
    def traces(self) -> Traces | None: ...

    def collapse_padding(self, *text: Tensor) -> None:  # noqa: B027
        """Find the identical padding in the text embeddings [..., keys, width], for a mode that uses it."""

    def carry(self) -> object:
        """What a sampler that continues these clips needs from this one. It holds no device memory."""
        return None

    @property
    def all_zero(self) -> bool:
        """Whether passes were steered, yet none of them got a bias."""
        return bool(self.passes and not self.ledger.ever_biased)

    def summary(self, steps: int | None = None) -> str:
        """One line for the user: each concept's words and frames, and how much was steered."""
        steps = self.steps if steps is None else steps
        line = self._summarise(steps, len(self.layers) if steps else 0)
        return f"{line}, but {_ZERO_BIAS}" if self.all_zero else line

    @abstractmethod
    def _summarise(self, steps: int, layers: int) -> str: ...

    def _frame_size(self, queries: int) -> int:
        if queries <= 0 or queries % len(self._frames):
            raise TSGError(
                f"An attention layer has {queries} video tokens, which do not divide into the spec's "
                f"{len(self._frames)} latent frames. Give the spec the video's length, and remove whatever "
                "adds or drops video tokens."
            )
        return queries // len(self._frames)
