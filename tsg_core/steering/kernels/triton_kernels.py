"""A steered layer in three Triton launches: traces, bias, output. `chunked.py` is their PyTorch twin."""
# mypy: ignore-errors

import triton
import triton.language as tl

from .. import bias as _bias

LOG2_E = tl.constexpr(1.4426950408889634)
EPSILON = tl.constexpr(_bias.EPSILON)
NEGLIGIBLE = tl.constexpr(_bias.NEGLIGIBLE)


@triton.jit
def _rows(base, rows, stride, valid, DIM: tl.constexpr):
    return tl.load(base + rows[:, None] * stride + tl.arange(0, DIM)[None, :], valid[:, None], 0.0)


@triton.jit
def _key_block(k, stride, order, log_counts, bias, first, count, KEYS: tl.constexpr, DIM: tl.constexpr):
    """Sorted keys from `first` on: their places, their transposed vectors and what their logits gain."""
    keys = first + tl.arange(0, KEYS)
    places = tl.load(order + keys, keys < count, -1).to(tl.int32)
    offsets = tl.load(log_counts + keys, keys < count, float("-inf"))
    if bias is not None:
        offsets += tl.load(bias + keys, keys < count, 0.0)
    return places, tl.trans(_rows(k, places, stride, places >= 0, DIM)), (offsets * LOG2_E)[None, :]


@triton.jit
def attention_kernel(
    q, k, v, out, video_lse, bias, traces, order, log_counts, members,
    q_strides, k_strides, v_strides, out_strides, lse_strides,
    heads, frames, positions, count, scale, tiles,
    CONCEPTS: tl.constexpr, DIM: tl.constexpr, QUERIES: tl.constexpr,
    FIRST: tl.constexpr, SECOND: tl.constexpr, STREAMED: tl.constexpr, BLOCKS: tl.constexpr,
):  # fmt: skip
    """One head's attention for `tiles` tiles of one frame's queries, with logits in base 2.

    The FIRST keys, which hold the concepts', and the SECOND stay on the chip; BLOCKS more are streamed.
    With no `out` it stores its part of Eq. 2 in traces [clips, heads, parts, concepts, frames].
    With one it writes Eq. 3 there, and adds to traces [clips, heads, concepts, frames] if given.
    With `video_lse`, `out` holds the attention to the video keys on entry.
    """
    head, part = (tl.program_id(0) % heads).to(tl.int64), tl.program_id(0) // heads
    frame, clip = tl.program_id(1).to(tl.int64), tl.program_id(2).to(tl.int64)
    if out is not None:
        frame = frames - 1 - frame  # the trace launch has just left the last frames in the cache
    q += clip * q_strides[0] + head * q_strides[1] + frame * positions * q_strides[2]
    k += clip * k_strides[0] + head * k_strides[1]
    if bias is not None:
        bias += ((clip * heads + head) * frames + frame) * count
    if video_lse is not None:
        video_lse += clip * lse_strides[0] + head * lse_strides[1] + frame * positions * lse_strides[2]
    places1, k1, offsets1 = _key_block(k, k_strides[2], order, log_counts, bias, 0, count, FIRST, DIM)
    places2, k2, offsets2 = _key_block(k, k_strides[2], order, log_counts, bias, FIRST, count, SECOND, DIM)
    if out is not None:
        out += clip * out_strides[0] + head * out_strides[1] + frame * positions * out_strides[2]
        v += clip * v_strides[0] + head * v_strides[1]
        v1 = _rows(v, places1, v_strides[2], places1 >= 0, DIM)
        v2 = _rows(v, places2, v_strides[2], places2 >= 0, DIM)
    scale *= LOG2_E
    slots = tl.arange(0, FIRST)
    sums = tl.zeros([QUERIES, FIRST], tl.float32)  # column c belongs to concept c

    for tile in range(part * tiles, tl.minimum((part + 1) * tiles, tl.cdiv(positions, QUERIES))):
        rows = tile * QUERIES + tl.arange(0, QUERIES)
        valid = rows < positions
        queries = _rows(q, rows, q_strides[2], valid, DIM)
        logits1, logits2 = tl.dot(queries, k1) * scale + offsets1, tl.dot(queries, k2) * scale + offsets2
        peak = tl.maximum(tl.max(logits1, 1), tl.max(logits2, 1))
        if video_lse is not None:
            video = tl.load(video_lse + rows * lse_strides[2], valid, 0.0) * LOG2_E
            peak = tl.maximum(peak, video)
        first_peak = peak
        weights1, weights2 = tl.exp2(logits1 - peak[:, None]), tl.exp2(logits2 - peak[:, None])
        total = tl.sum(weights1, 1) + tl.sum(weights2, 1)
        if video_lse is not None:
            total += tl.exp2(video - peak)
        if out is not None:
            mixed = tl.dot(weights2.to(v2.dtype), v2, tl.dot(weights1.to(v1.dtype), v1))
        for block in range(BLOCKS):
            start = FIRST + SECOND + block * STREAMED
            places, keys, offsets = _key_block(
                k, k_strides[2], order, log_counts, bias, start, count, STREAMED, DIM
            )
            logits = tl.dot(queries, keys) * scale + offsets
            higher = tl.maximum(peak, tl.max(logits, 1))
            weights, decay = tl.exp2(logits - higher[:, None]), tl.exp2(peak - higher)
            total, peak = total * decay + tl.sum(weights, 1), higher
            if out is not None:
                values = _rows(v, places, v_strides[2], places >= 0, DIM)
                mixed = tl.dot(weights.to(values.dtype), values, mixed * decay[:, None])
        share = tl.where(valid, 1.0 / total, 0.0)
        if out is not None:
            if video_lse is not None:
                mixed += tl.exp2(video - peak)[:, None] * _rows(out, rows, out_strides[2], valid, DIM)
            target = out + rows[:, None] * out_strides[2] + tl.arange(0, DIM)[None, :]
            tl.store(target, (mixed * share[:, None]).to(out.dtype.element_ty), valid[:, None])
        if traces is not None:
            share *= tl.exp2(first_peak - peak)
            for concept in tl.static_range(CONCEPTS):
                member = tl.load(members + concept * count + slots, slots < count, 0.0)
                largest = tl.max(weights1 * member[None, :], 1) * share
                sums += tl.where(slots[None, :] == concept, largest[:, None], 0.0)

    if traces is not None:
        means, cells = tl.sum(sums, 0) / positions, slots * frames + frame
        row = clip * heads + head
        if out is None:
            # Stored apart and added up in order later, so that the same seed gives the same video.
            row = row * (tl.num_programs(0) // heads) + part
            tl.store(traces + row * CONCEPTS * frames + cells, means, slots < CONCEPTS)
        else:
            tl.atomic_add(traces + row * CONCEPTS * frames + cells, means, slots < CONCEPTS, sem="relaxed")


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
    parts, groups, heads, frames, count, tau, eta, clip_min, clip_max,
    CONCEPTS: tl.constexpr, PADDED: tl.constexpr, FRAMES: tl.constexpr, TERMS: tl.constexpr,
):  # fmt: skip
    """One head's path from partial traces to B [clips, heads, frames, keys], as in `bias.py`."""
    row = tl.program_id(0).to(tl.int64)
    slots, times = tl.arange(0, PADDED), tl.arange(0, FRAMES)
    cells = slots[:, None] * frames + times[None, :]
    valid = (slots[:, None] < CONCEPTS) & (times[None, :] < frames)
    size = CONCEPTS * frames
    traces = tl.zeros([PADDED, FRAMES], tl.float32)
    for start in range(0, parts, TERMS):
        part = start + tl.arange(0, TERMS)[:, None, None]
        pieces = tl.load(
            partial + (row * parts + part) * size + cells[None], valid[None] & (part < parts), 0.0
        )
        traces += tl.sum(pieces, 0)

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
    for start in range(0, count, 4096 // FRAMES):
        keys = start + tl.arange(0, 4096 // FRAMES)
        spread = tl.zeros([FRAMES, 4096 // FRAMES], tl.float32)
        for concept in tl.static_range(CONCEPTS):
            own = tl.sum(tl.where(slots[:, None] == concept, bias, 0.0), 0)
            spread += (
                own[:, None] * tl.load(centred_members + concept * count + keys, keys < count, 0.0)[None, :]
            )
        target = key_bias + (row * frames + times[:, None]) * count + keys[None, :]
        inside = (times[:, None] < frames) & (keys[None, :] < count)
        tl.store(target, tl.minimum(tl.maximum(spread, clip_min), clip_max), inside)
