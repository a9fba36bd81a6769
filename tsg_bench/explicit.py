"""The paper's way: a full attention matrix and autograd. The reference for tests and benchmarks only."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tsg_core.steering.bias import EPSILON, NEGLIGIBLE, GradientRule
from tsg_core.steering.kernels.chunked import new_output
from tsg_core.steering.run import Steering

# Heads are independent, so they are taken in groups whose matrices fit in memory.
_MATRIX_ELEMENTS = 2**28


class ExplicitSteering(Steering):
    def _cross(self, q: Tensor, k: Tensor, v: Tensor, frames: Sequence[int], scale: float) -> Tensor:
        return self._layer(q, k, v, 0, k.shape[2], scale)

    def _joint(
        self, q: Tensor, k: Tensor, v: Tensor, text_keys: int, frames: Sequence[int], scale: float
    ) -> Tensor:
        return self._layer(q, k, v, text_keys, text_keys, scale)

    @property
    def _tokens(self) -> list[tuple[int, ...]]:
        return [self.binding.tokens[name] for name in self.grid.concepts]

    def _layer(
        self, q: Tensor, k: Tensor, v: Tensor, first_video: int, text_keys: int, scale: float
    ) -> Tensor:
        clips, heads, queries, _ = q.shape
        dtype = torch.promote_types(q.dtype, torch.float32)
        mask = self._head_mask(heads, q.device)
        out = new_output(q, v)
        group = max(1, _MATRIX_ELEMENTS // (clips * queries * k.shape[2]))
        records = []
        for first in range(0, heads, group):
            some = slice(first, first + group)
            logits = q[:, some].to(dtype) @ (k[:, some].to(dtype).mT * scale)
            before = self._traces(logits.softmax(dim=-1)[:, :, first_video:])
            bias = self._bias(before) * mask[some, None, None]
            video = logits[:, :, first_video:, :text_keys].unflatten(2, (self.grid.frames, -1))
            video += self.key_bias(bias, text_keys).unsqueeze(3)
            weights = logits.softmax(dim=-1)
            out[:, some] = weights.to(v.dtype) @ v[:, some]
            records.append(torch.stack([before, self._traces(weights[:, :, first_video:]), bias]))
            del logits, video, weights
        before, after, bias = torch.cat(records, dim=2)
        if (sums := self.ledger.note(before, bias)) is not None:
            sums.add_(after)
        return out

    def key_bias(self, bias: Tensor, text_keys: int) -> Tensor:
        """B [clips, heads, frames, text keys]."""
        spread = bias.new_zeros(*bias.shape[:2], self.grid.frames, text_keys)
        for concept, tokens in enumerate(self._tokens):
            spread[..., list(tokens)] += bias[:, :, concept, :, None]
        centred = spread - spread.mean(dim=-1, keepdim=True)
        return centred.clamp(self.settings.clip_min, self.settings.clip_max)

    def _traces(self, weights: Tensor) -> Tensor:
        peaks = torch.stack([weights[..., list(tokens)].amax(dim=-1) for tokens in self._tokens], dim=2)
        return peaks.reshape(*peaks.shape[:-1], self.grid.frames, -1).mean(dim=-1)

    def _bias(self, traces: Tensor) -> Tensor:
        if self.rule != GradientRule(self.grid, self.settings):
            return self.rule(traces).to(traces).expand_as(traces)
        with torch.inference_mode(False), torch.enable_grad():
            a = traces.double().clone().requires_grad_()
            spread, mean = torch.std_mean(a.detach(), dim=-1, correction=0, keepdim=True)
            width = self.settings.tau * spread + EPSILON
            p = torch.sigmoid((a - mean) / width)
            score = self.grid.score(dict(zip(self.grid.concepts, p.unbind(dim=2), strict=True)))
            (gradient,) = torch.autograd.grad(score.sum(), a)
        peak = gradient.abs().amax(dim=-1, keepdim=True)
        bias = torch.where(peak * width > NEGLIGIBLE, self.settings.eta * gradient / peak, 0.0)
        return bias.to(traces.dtype)
