"""A steered layer as three Triton kernels: traces, bias, output. `chunked.py` is their PyTorch twin.

Logits are kept in base 2. A tile of queries never spans two frames, so it has one bias for each key.
"""
# mypy: ignore-errors

import triton
import triton.language as tl

from . import bias as _bias

LOG2_E = tl.constexpr(1.4426950408889634)
EPSILON = tl.constexpr(_bias.EPSILON)
NEGLIGIBLE = tl.constexpr(_bias.NEGLIGIBLE)


@triton.jit
def _rows(base, rows, stride, valid, DIM: tl.constexpr):
    return tl.load(base + rows[:, None] * stride + tl.arange(0, DIM)[None, :], valid[:, None], 0.0)


@triton.jit
def _concept_sums(weights, members, CONCEPTS: tl.constexpr, PADDED: tl.constexpr, PICKED: tl.constexpr):
    """Each concept's largest weight, summed over a tile's queries. `weights` is [queries, picked keys]."""
    slots = tl.arange(0, PADDED)
    peaks = tl.zeros([weights.shape[0], PADDED], tl.float32)
    for concept in tl.static_range(CONCEPTS):
        member = tl.load(members + concept * PICKED + tl.arange(0, PICKED))
        peak = tl.max(weights * member[None, :], 1)
        peaks = tl.where(slots[None, :] == concept, peak[:, None], peaks)
    return tl.sum(peaks, 0)


@triton.jit
def trace_kernel(
    q, k, rest_lse, log_counts, picked, members, partial,
    q_strides, k_strides, lse_strides,
    heads, frames, positions, kept, scale,
    CONCEPTS: tl.constexpr, PADDED: tl.constexpr, PICKED: tl.constexpr, DIM: tl.constexpr,
    QUERIES: tl.constexpr, KEYS: tl.constexpr, BLOCKS: tl.constexpr,
):  # fmt: skip
    """Eq. 2's sum over one tile of queries, into partial [clips, heads, tiles, concepts, frames]."""
    tiles = tl.cdiv(positions, QUERIES)
    head, tile = tl.program_id(0) % heads, tl.program_id(0) // heads
    frame, clip = tl.program_id(1), tl.program_id(2).to(tl.int64)
    first = (frame * positions + tile * QUERIES).to(tl.int64)
    rows = tl.arange(0, QUERIES)
    valid = tile * QUERIES + rows < positions
    q += clip * q_strides[0] + head.to(tl.int64) * q_strides[1] + first * q_strides[2]
    k += clip * k_strides[0] + head.to(tl.int64) * k_strides[1]
    queries = _rows(q, rows, q_strides[2], valid, DIM)

    peak = tl.full([QUERIES], float("-inf"), tl.float32)
    total = tl.zeros([QUERIES], tl.float32)
    if rest_lse is not None:
        rest_lse += clip * lse_strides[0] + head * lse_strides[1]
        peak = tl.load(rest_lse + (first + rows) * lse_strides[2], valid, 0.0) * LOG2_E
        total += 1.0
    for block in range(BLOCKS):
        keys = block * KEYS + tl.arange(0, KEYS)
        offset = tl.load(log_counts + keys, keys < kept, float("-inf")) * LOG2_E
        logits = tl.dot(queries, tl.trans(_rows(k, keys, k_strides[2], keys < kept, DIM)))
        logits = logits * (scale * LOG2_E) + offset[None, :]
        higher = tl.maximum(peak, tl.max(logits, 1))
        total = total * tl.exp2(peak - higher) + tl.sum(tl.exp2(logits - higher[:, None]), 1)
        peak = higher

    keys = tl.load(picked + tl.arange(0, PICKED))
    logits = tl.dot(queries, tl.trans(_rows(k, keys, k_strides[2], keys >= 0, DIM))) * (scale * LOG2_E)
    weights = tl.exp2(logits - peak[:, None]) * tl.where(valid, 1.0 / total, 0.0)[:, None]
    sums = _concept_sums(weights, members, CONCEPTS, PADDED, PICKED)
    slots = tl.arange(0, PADDED)
    partial += ((clip * heads + head) * tiles + tile) * CONCEPTS * frames + frame
    tl.store(partial + slots * frames, sums / positions, slots < CONCEPTS)


@triton.jit
def _logit_gradient(u, counts, ends, groups, CELLS: tl.constexpr, TERMS: tl.constexpr):
    """dS/du for S = sum over groups of logsumexp over terms of (counts . log literals)."""
    softplus = tl.log(1.0 + tl.exp(-tl.abs(u)))
    present, absent = tl.minimum(u, 0.0) - softplus, tl.minimum(-u, 0.0) - softplus
    gradient = tl.zeros([CELLS], tl.float32)
    start = 0
    for group in range(groups):
        end = tl.load(ends + group)
        peak, total = float("-inf"), 0.0
        pull = tl.zeros([CELLS], tl.float32)
        for block in range(start, end, TERMS):
            terms = block + tl.arange(0, TERMS)
            cells = counts + terms[:, None] * (2 * CELLS) + tl.arange(0, CELLS)[None, :]
            positive = tl.load(cells, terms[:, None] < end, 0.0)
            negative = tl.load(cells + CELLS, terms[:, None] < end, 0.0)
            scores = tl.sum(positive * present[None, :] + negative * absent[None, :], 1)
            scores = tl.where(terms < end, scores, float("-inf"))
            higher = tl.maximum(peak, tl.max(scores, 0))
            weights, decay = tl.exp(scores - higher), tl.exp(peak - higher)
            slopes = positive * tl.exp(absent)[None, :] - negative * tl.exp(present)[None, :]
            pull = pull * decay + tl.sum(weights[:, None] * slopes, 0)
            total = total * decay + tl.sum(weights, 0)
            peak = higher
        gradient += pull / total
        start = end
    return gradient


@triton.jit
def bias_kernel(
    partial, counts, ends, head_mask, centred_members, key_bias, largest, sums,
    tiles, groups, heads, frames, kept, tau, eta, clip_min, clip_max,
    CONCEPTS: tl.constexpr, PADDED: tl.constexpr, FRAMES: tl.constexpr, TERMS: tl.constexpr,
):  # fmt: skip
    """One head's path from partial traces to B [clips, heads, frames, keys], as in `bias.py`."""
    row = tl.program_id(0).to(tl.int64)
    slots, times = tl.arange(0, PADDED), tl.arange(0, FRAMES)
    cells = slots[:, None] * frames + times[None, :]
    valid = (slots[:, None] < CONCEPTS) & (times[None, :] < frames)
    size = CONCEPTS * frames
    traces = tl.zeros([PADDED, FRAMES], tl.float32)
    for start in range(0, tiles, TERMS):
        tile = start + tl.arange(0, TERMS)[:, None, None]
        parts = tl.load(
            partial + (row * tiles + tile) * size + cells[None], valid[None] & (tile < tiles), 0.0
        )
        traces += tl.sum(parts, 0)

    centred = tl.where(valid, traces - tl.sum(traces, 1)[:, None] / frames, 0.0)
    u = centred / (tau * tl.sqrt(tl.sum(centred * centred, 1) / frames) + EPSILON)[:, None]
    gradient = _logit_gradient(tl.reshape(u, [PADDED * FRAMES]), counts, ends, groups, PADDED * FRAMES, TERMS)
    gradient = tl.reshape(gradient, [PADDED, FRAMES])
    peak = tl.max(tl.abs(gradient), 1)[:, None]
    bias = tl.where(peak > NEGLIGIBLE, gradient / tl.maximum(peak, NEGLIGIBLE), 0.0)
    bias *= eta * tl.load(head_mask + row % heads)

    tl.atomic_max(largest + row, tl.max(tl.abs(bias)), sem="relaxed")
    if sums is not None:
        tl.atomic_add(sums + row * size + cells, traces, valid, sem="relaxed")
        tl.atomic_add(sums + (2 * tl.num_programs(0) + row) * size + cells, bias, valid, sem="relaxed")
    for start in range(0, kept, 4096 // FRAMES):
        keys = start + tl.arange(0, 4096 // FRAMES)
        spread = tl.zeros([FRAMES, 4096 // FRAMES], tl.float32)
        for concept in tl.static_range(CONCEPTS):
            own = tl.sum(tl.where(slots[:, None] == concept, bias, 0.0), 0)
            spread += (
                own[:, None] * tl.load(centred_members + concept * kept + keys, keys < kept, 0.0)[None, :]
            )
        target = key_bias + (row * frames + times[:, None]) * kept + keys[None, :]
        inside = (times[:, None] < frames) & (keys[None, :] < kept)
        tl.store(target, tl.minimum(tl.maximum(spread, clip_min), clip_max), inside)


@triton.jit
def output_kernel(
    q, k, v, rest_out, rest_lse, log_counts, key_bias, picked, members, out, traces,
    q_strides, k_strides, v_strides, rest_strides, lse_strides, out_strides,
    heads, frames, positions, kept, scale,
    CONCEPTS: tl.constexpr, PADDED: tl.constexpr, PICKED: tl.constexpr, DIM: tl.constexpr,
    QUERIES: tl.constexpr, KEYS: tl.constexpr, BLOCKS: tl.constexpr,
):  # fmt: skip
    """Eq. 3 for one tile of queries. Adds its share of the biased traces to `traces`, if given."""
    head, tile = tl.program_id(0) % heads, tl.program_id(0) // heads
    # Last frame first: the trace kernel has just left those queries in the cache.
    frame, clip = frames - 1 - tl.program_id(1), tl.program_id(2).to(tl.int64)
    first = (frame * positions + tile * QUERIES).to(tl.int64)
    rows = tl.arange(0, QUERIES)
    valid = tile * QUERIES + rows < positions
    head = head.to(tl.int64)
    q += clip * q_strides[0] + head * q_strides[1] + first * q_strides[2]
    k += clip * k_strides[0] + head * k_strides[1]
    v += clip * v_strides[0] + head * v_strides[1]
    queries = _rows(q, rows, q_strides[2], valid, DIM)
    if key_bias is not None:
        key_bias += ((clip * heads + head) * frames + frame) * kept

    peak = tl.full([QUERIES], float("-inf"), tl.float32)
    total = tl.zeros([QUERIES], tl.float32)
    mixed = tl.zeros([QUERIES, DIM], tl.float32)
    if rest_lse is not None:
        rest_lse += clip * lse_strides[0] + head * lse_strides[1]
        rest_out += clip * rest_strides[0] + head * rest_strides[1] + first * rest_strides[2]
        peak = tl.load(rest_lse + (first + rows) * lse_strides[2], valid, 0.0) * LOG2_E
        total += 1.0
        mixed = _rows(rest_out, rows, rest_strides[2], valid, DIM).to(tl.float32)
    for block in range(BLOCKS):
        keys = block * KEYS + tl.arange(0, KEYS)
        offset = tl.load(log_counts + keys, keys < kept, float("-inf"))
        if key_bias is not None:
            offset += tl.load(key_bias + keys, keys < kept, 0.0)
        logits = tl.dot(queries, tl.trans(_rows(k, keys, k_strides[2], keys < kept, DIM)))
        logits = logits * (scale * LOG2_E) + (offset * LOG2_E)[None, :]
        higher = tl.maximum(peak, tl.max(logits, 1))
        weights, decay = tl.exp2(logits - higher[:, None]), tl.exp2(peak - higher)
        values = _rows(v, keys, v_strides[2], keys < kept, DIM)
        mixed = tl.dot(weights.to(values.dtype), values, mixed * decay[:, None])
        total = total * decay + tl.sum(weights, 1)
        peak = higher
    share = tl.where(valid, 1.0 / total, 0.0)[:, None]
    out += clip * out_strides[0] + head * out_strides[1] + first * out_strides[2]
    target = out + rows[:, None] * out_strides[2] + tl.arange(0, DIM)[None, :]
    tl.store(target, (mixed * share).to(out.dtype.element_ty), valid[:, None])

    if traces is not None:
        keys = tl.load(picked + tl.arange(0, PICKED))
        logits = tl.dot(queries, tl.trans(_rows(k, keys, k_strides[2], keys >= 0, DIM))) * scale
        logits += tl.load(key_bias + keys)[None, :]
        sums = _concept_sums(
            tl.exp2(logits * LOG2_E - peak[:, None]) * share, members, CONCEPTS, PADDED, PICKED
        )
        slots = tl.arange(0, PADDED)
        traces += (clip * heads + head) * CONCEPTS * frames + frame
        tl.atomic_add(traces + slots * frames, sums / positions, slots < CONCEPTS, sem="relaxed")
