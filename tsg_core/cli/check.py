"""`tsg check`: label a video's frames and judge them against a spec."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from ..checker.check import TREATMENTS, check, grid_for
from ..checker.picture import draw_report
from ..checker.video_qa.checking import put_questions
from ..checker.video_qa.files import read_frames
from ..checker.video_qa.questions import parse_questions
from ..errors import TSGError
from ..files import write_whole
from ..logic.spec import Spec
from ..media.clip import SAMPLES
from ..media.read import read_clip
from ..media.write import write_picture
from .labellers import add_labeller_arguments, frame_progress, labeller_from
from .language_options import add_injection_arguments, injection_from
from .result import Result
from .spec_file import read_spec_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", help="an mp4, webm, mov, gif or animated webp file")
    parser.add_argument("--spec", required=True, metavar="FILE", help="the spec file")
    parser.add_argument("--frames", type=int, default=SAMPLES, help="frames to sample (default: %(default)s)")
    parser.add_argument("--fps", type=float, help="take the frames as evenly spaced at this rate")
    parser.add_argument(
        "--unclear", choices=TREATMENTS, default="absent", help="how unclear labels count (default: absent)"
    )
    parser.add_argument("--report", metavar="FILE", help="write the JSON report here")
    parser.add_argument("--picture", metavar="FILE", help="write the picture here, as a PNG")
    parser.add_argument("--device", help="where the model runs (default: cuda if there is one, else cpu)")
    parser.add_argument(
        "--question",
        action="append",
        default=[],
        metavar="TEXT",
        help='about the whole clip, with its required answer: "Does the door open? yes"; may be repeated',
    )
    add_labeller_arguments(parser)
    add_injection_arguments(parser)


def run(args: argparse.Namespace) -> Result:
    _require_separate_outputs(args)
    spec = Spec.parse(read_spec_text(args.spec))
    clip = read_clip(args.video, args.frames, fps=args.fps)
    grid_for(clip, spec)  # a spec that does not fit is refused before any model is fetched
    questions, injection = parse_questions("\n".join(args.question)), injection_from(args)
    labeller = labeller_from(args)
    answers, cautions = put_questions(
        labeller, lambda: read_frames(args.video, args.fps), questions, injection
    )
    with frame_progress() as progress:
        report = check(clip, spec, labeller, unclear=args.unclear, questions=answers, progress=progress)
    report = replace(report, warnings=(*report.warnings, *cautions))
    if args.report:
        write_whole(args.report, json.dumps(report.to_dict(), indent=2, ensure_ascii=False) + "\n")
    if args.picture:
        write_picture(args.picture, draw_report(report))
    return Result(report.summary(), report.to_dict(), 0 if report.satisfied else 1)


def _require_separate_outputs(args: argparse.Namespace) -> None:
    taken = {Path(name).resolve() for name in (args.video, args.spec, args.labels, args.profile) if name}
    for name in filter(None, (args.report, args.picture)):
        if Path(name).resolve() in taken or Path(name).is_dir():
            raise TSGError(
                f"{name} is a folder, or a file that this command already uses. Name another file."
            )
        taken.add(Path(name).resolve())
