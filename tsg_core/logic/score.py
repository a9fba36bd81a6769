"""The log score (appendix B) and its gradient, as tensor operations over a circuit.

The gradient is the circuit's own backward pass, so it needs no autograd and runs under inference mode.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from .circuit import FALSE, FIRST_LITERAL, Circuit
from .layers import schedule, spare_node

_CLIP = 1e-12  # the paper's epsilon_LS; it only touches the gradient at p = 0 and p = 1


class Scorer:
    """One circuit on one device. Inputs are `[..., concepts, frames]`."""

    def __init__(self, circuit: Circuit, root: int, device: torch.device) -> None:
        self._root = root
        self._literals = slice(FIRST_LITERAL, circuit.first_gate)
        # Float64 costs nothing at this size, and hides the order in which CUDA's atomic additions land.
        self._dtype = torch.float32 if device.type == "mps" else torch.float64
        nodes = range(spare_node(circuit) + 1)
        # Tensors made under inference mode could not serve a later call that wants autograd.
        with torch.inference_mode(False):
            self._layers = [
                (kind, torch.tensor(inputs, device=device), torch.tensor(outputs, device=device))
                for kind, inputs, outputs in schedule(circuit)
            ]
            blank = [[-math.inf if node == FALSE else 0.0] for node in nodes]
            self._blank = torch.tensor(blank, dtype=self._dtype, device=device)
            self._seed = torch.tensor([[node == root] for node in nodes], dtype=self._dtype, device=device)

    def score(self, p: Tensor) -> Tensor:
        columns = self._columns(p)
        values = self._forward(torch.cat((columns.log(), (-columns).log1p())))
        return values[self._root].reshape(p.shape[:-2]).to(p.dtype)

    def gradient(self, p: Tensor) -> Tensor:
        """dS/dp."""
        columns = self._columns(p.detach())
        literals = torch.cat((columns, 1 - columns)).clamp(min=_CLIP)
        positive, negative = (self._backward(self._forward(literals.log())) / literals).chunk(2)
        return (positive - negative).T.reshape(p.shape).to(p.dtype)

    def logit_gradient(self, u: Tensor) -> Tensor:
        """dS/du for p = sigmoid(u). Staying in logits keeps it exact where the sigmoid saturates."""
        columns = self._columns(u.detach())
        logits = torch.cat((columns, -columns))
        positive, negative = (self._backward(self._forward(logsigmoid(logits))) * (-logits).sigmoid()).chunk(
            2
        )
        return (positive - negative).T.reshape(u.shape).to(u.dtype)

    def _columns(self, traces: Tensor) -> Tensor:
        """`[concepts * frames, batch]`: nodes come first, so that indexing one moves a contiguous row."""
        batch, cells = math.prod(traces.shape[:-2]), math.prod(traces.shape[-2:])
        return traces.reshape(batch, cells).T.to(self._dtype)

    def _forward(self, log_literals: Tensor) -> Tensor:
        values = self._blank.repeat(1, log_literals.shape[1])
        values[self._literals] = log_literals
        for kind, inputs, outputs in self._layers:
            terms = values[inputs]
            if kind == "product":
                values.index_add_(0, outputs, terms)
            elif kind == "sum":
                values[outputs] = terms.logsumexp(1, keepdim=True)
            else:
                values[outputs] = terms.cumsum(1) if kind == "running product" else terms.logcumsumexp(1)
        return values

    def _backward(self, values: Tensor) -> Tensor:
        """dS/d(log literal). No gate is minus infinity here, so no difference below is undefined."""
        shares = self._seed.repeat(1, values.shape[1])
        for kind, inputs, outputs in reversed(self._layers):
            passed = shares[outputs]
            if kind == "sum":  # Eq. 17
                passed = passed * (values[inputs] - values[outputs]).exp()
            elif kind == "running product":
                passed = passed.flip(1).cumsum(1).flip(1)
            elif kind == "running sum":
                later = (passed.log() - values[outputs]).flip(1).logcumsumexp(1).flip(1)
                passed = (values[inputs] + later).exp()
            shares.index_add_(0, inputs.flatten(), passed.flatten(0, -2))
        return shares[self._literals]
