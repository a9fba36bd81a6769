"""`tsg bench cost`: time and memory of plain attention, the paper's explicit form and this pack's."""

import argparse
import sys

from tsg_core.cli.result import Result

_PARTS = ("cross_attention", "joint_attention", "whole_run", "memory", "graph")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda or cuda:1 (default: CUDA if there is a card)")
    parser.add_argument(
        "--dtype",
        choices=("float32", "bfloat16", "float16"),
        help="default: half precision on CUDA, else float32",
    )
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS, help="measure only these")
    parser.add_argument(
        "--repeats", type=int, default=3, metavar="N", help="rounds of all variants (default: 3)"
    )
    parser.add_argument(
        "--prompt-tokens",
        type=int,
        default=90,
        metavar="N",
        help="Wan's tokens before the padding (default: 90)",
    )
    parser.add_argument("--planned", action="store_true", help="measure planned mode alone, which is faster")
    parser.add_argument("--quick", action="store_true", help="toy sizes, to see that the benchmark runs")


def run(args: argparse.Namespace) -> Result:
    import torch

    from tsg_core.devices import choose_device

    from ..cost.measure import describe, measure

    device = choose_device(args.device or ("cuda" if torch.cuda.is_available() else "cpu"))
    result = measure(
        args.only,
        device,
        args.dtype,
        args.repeats,
        args.prompt_tokens,
        args.quick,
        report=lambda line: print(line, file=sys.stderr, flush=True),
        paper=not args.planned,
    )
    return Result(describe(result), result)
