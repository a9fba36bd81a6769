"""`tsg ask`: a question about a whole clip."""

import argparse

from ..checker.video_qa.files import read_frames
from .language_options import add_injection_arguments, add_model_arguments, injection_from
from .result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", help="an mp4, webm, mov, gif or animated webp file")
    parser.add_argument("question", help="in quotes")
    add_model_arguments(parser)
    parser.add_argument("--fps", type=float, help="take the frames as evenly spaced at this rate")
    parser.add_argument(
        "--max-tokens", type=int, default=256, metavar="N", help="the longest answer (default: %(default)s)"
    )
    add_injection_arguments(parser, tokens=True)


def run(args: argparse.Namespace) -> Result:
    injection, clip = injection_from(args), read_frames(args.video, args.fps)

    from ..checker.transformers_vlm import load_vlm
    from ..checker.video_qa.ask import ask

    vlm = load_vlm(args.model, args.device)
    reply = ask(vlm, clip, args.question, injection, args.max_tokens)
    print(reply.note)
    data = {
        "answer": reply.answer,
        "question": args.question,
        "model": vlm.name,
        "frames": list(clip.indices),
        "beta": injection.beta if injection else 0.0,
        "divergence": reply.divergence,
        "note": reply.note,
    }
    return Result(reply.answer, data)
