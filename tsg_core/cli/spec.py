"""`tsg spec`: write a spec from a prompt."""

import argparse
from pathlib import Path

from ..drafting.reading import read_timing
from ..drafting.refusals import require_prompt
from ..errors import TSGError
from ..files import write_whole
from .language_options import add_model_arguments
from .result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", help="the video's prompt, in quotes")
    add_model_arguments(parser)
    parser.add_argument("--length", type=int, default=81, help="frames in the video (default: %(default)s)")
    parser.add_argument("--fps", type=float, default=16, help="frames a second (default: %(default)s)")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the spec to this new file too")


def run(args: argparse.Namespace) -> Result:
    require_prompt(args.prompt)
    if args.out and args.out.exists():
        raise TSGError(f"{args.out} exists. Choose another name for --out, or delete it.")

    from ..checker.transformers_vlm import load_vlm
    from ..drafting.writer import SpecWriter

    vlm = None if read_timing(args.prompt).complete else load_vlm(args.model, args.device)
    draft = SpecWriter(vlm, args.length, args.fps).write(args.prompt)
    if args.out:
        write_whole(args.out, draft.spec.text + "\n")
    data = {
        "spec": draft.spec.text,
        "model": vlm and vlm.name,
        "replies": list(draft.replies),
        "prompt": draft.prompt,
        "warnings": list(draft.warnings),
    }
    # As comments, the warnings leave the output a spec.
    return Result("\n".join([draft.spec.text, *(f"# Warning: {text}" for text in draft.warnings)]), data)
