"""`tsg check`: label a video's frames and judge them against a spec."""

import argparse
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from ..chain.whole import ChainedSpec
from ..checker import vlm
from ..checker.check import check
from ..checker.picture import draw_report
from ..checker.report import Report
from ..checker.speech.listener import DEFAULT_SPEECH_MODEL
from ..checker.steered import sample, steered
from ..checker.verdict import TREATMENTS, require_tolerance
from ..checker.video_qa.questions import parse_questions
from ..errors import TSGError
from ..files import write_whole, writing
from ..language.spec import Spec
from ..media.clip import SAMPLES, Footage
from ..media.read import open_footage
from ..media.write import write_picture
from ..models import DEFAULT_MODEL, MODELS, TimedSpec, VideoModel
from .labellers import add_labeller_arguments, frame_progress, labeller_from
from .language_options import add_injection_arguments, injection_from
from .outputs import add_overwrite_argument
from .result import Result
from .spec_file import add_prompt_file_argument, read_texts

_USUAL_STEP = 80  # frames that each clip of a chain adds, unless it is told otherwise
_ON_A_JOIN = "In a chain, a sentence that starts on a join comes one latent frame later."
_MAX_BATCH = 8
_MIN_BATCHED = 33  # frames in a clip; almost any length is a batch of shorter ones


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", help="a video, an animated gif, webp or png, or a folder of numbered frames")
    parser.add_argument("--spec", metavar="FILE", help="the spec file")
    add_prompt_file_argument(parser)
    parser.add_argument(
        "--frames", type=int, help="evenly spaced frames to sample (default: those that were steered)"
    )
    parser.add_argument("--fps", type=float, help="the frame rate, in place of the file's own")
    parser.add_argument(
        "--video-model", choices=MODELS, help=f"the family that made the clip (default: {DEFAULT_MODEL.name})"
    )
    parser.add_argument("--length", type=int, help="the frames that it made, if more were interpolated later")
    parser.add_argument(
        "--tolerance", type=float, default=0.0, metavar="SECONDS", help="how early or late an event may be"
    )
    parser.add_argument(
        "--paper",
        action="store_true",
        help=f"judge {SAMPLES} evenly spaced frames one by one, as the paper does",
    )
    parser.add_argument(
        "--unclear",
        choices=TREATMENTS,
        help="how unclear labels count (default: cannot-tell; absent with --paper)",
    )
    parser.add_argument(
        "--speech-model",
        metavar="ID",
        help=f"a Whisper that checks the dialogue, such as {DEFAULT_SPEECH_MODEL}",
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
    add_overwrite_argument(parser)
    add_labeller_arguments(parser)
    add_injection_arguments(parser)


def run(args: argparse.Namespace) -> Result:
    _require_separate_outputs(args)
    with writing(filter(None, (args.report, args.picture)), args.overwrite):
        report = _report(args)
        if args.report:
            text = json.dumps(report.to_dict(), indent=2, ensure_ascii=False) + "\n"
            write_whole(args.report, text.encode(errors="replace"))  # a file's name need not be Unicode
        if args.picture:
            write_picture(args.picture, draw_report(report))
    summary = report.summary()
    if not (report.satisfied or args.video_model or args.paper):
        summary += f"\nIf {DEFAULT_MODEL.title} did not make this clip, name its model with --video-model."
    return Result(summary, report.to_dict(), 0 if report.satisfied else 1)


def _report(args: argparse.Namespace) -> Report:
    plain, model = Spec.parse(*read_texts(args.spec, args.prompt_file)), MODELS.get(args.video_model)
    require_tolerance(args.tolerance)
    footage = open_footage(args.video, fps=args.fps, likely_fps=model.fps if model else None)
    spec = _timed(plain, footage, model, args.length)
    clip = sample(footage, spec, args.frames or (SAMPLES if args.paper else 0))
    steered(clip, spec, args.paper)  # a spec that does not fit is refused before any model is fetched
    questions, injection = parse_questions("\n".join(args.question)), injection_from(args)
    # A profile belongs to one model, and `tsg profile` makes them for the paper's unless told otherwise.
    labeller = labeller_from(args, vlm.PAPER_MODEL if injection else vlm.DEFAULT_MODEL)
    listener = None
    if args.speech_model is not None:
        from ..checker.speech.whisper import load_whisper

        listener = load_whisper(args.speech_model, args.device)
    options = {"unclear": args.unclear, "tolerance": args.tolerance, "paper": args.paper}
    with frame_progress() as progress:
        options |= {
            "questions": questions,
            "injection": injection,
            "listener": listener,
            "progress": progress,
        }
        report = check(clip, spec, labeller, **options)
        chains = () if report.satisfied or args.paper else _as_chains(spec, footage)
        for chain in chains:
            if (joined := check(clip, chain, labeller, **options)).satisfied:
                note = f"It was judged as a chain of clips of {chain.links[0].length} frames. {_ON_A_JOIN}"
                report = replace(joined, warnings=(*joined.warnings, note))
                break
    batch = _batch_warning(footage, model or DEFAULT_MODEL, args.length)
    return replace(report, warnings=(*report.warnings, *batch))


def _timed(spec: Spec, footage: Footage, model: VideoModel | None, length: int | None) -> Spec | TimedSpec:
    """The spec as the sampler had it, as far as the options say."""
    if length is None:
        return TimedSpec(spec, footage.length, float(footage.rate), model) if model else spec
    if length < 2:
        raise TSGError(f"--length must be at least 2, not {length}.")
    timed = TimedSpec(spec, length, float(footage.rate), model or DEFAULT_MODEL)
    made = timed.model.rounded(length)
    # Interpolation multiplies the rate by a whole number, and may add frames after the last.
    factor = (
        footage.length // made
        if footage.length % made == 0
        else Fraction(footage.length - 1, max(made - 1, 1))
    )
    return replace(timed, fps=float(footage.rate / factor))


def _as_chains(spec: Spec | TimedSpec, footage: Footage) -> Iterator[ChainedSpec]:
    """A file does not say that it is a chain. These are the chains that a long one may be."""
    timed = spec if isinstance(spec, TimedSpec) else TimedSpec(spec, footage.length, float(footage.rate))
    last = timed.length - 1
    if last <= _USUAL_STEP or timed.length != footage.length:
        return
    clock = timed.clock()
    starts = (
        clock.edges(line.plain.interval)[0]
        for line in timed.spec.requirements
        if line.plain and line.sentence
    )
    frames = {start * clock.fps for start in starts if start}
    for step in range(_MIN_BATCHED - 1, last):
        if (last % step == 0 or step == _USUAL_STEP) and any(frame % step == 0 for frame in frames):
            with suppress(TSGError):
                yield ChainedSpec.of(timed, step + 1)


def _batch_warning(footage: Footage, model: VideoModel, length: int | None) -> list[str]:
    """Only the length gives away a batch in a file."""
    if length or model.rounded(footage.length) == footage.length:
        return []
    for clips in range(2, _MAX_BATCH + 1):
        each, rest = divmod(footage.length, clips)
        if not rest and each >= _MIN_BATCHED and model.rounded(each) == each:
            return [
                f"{model.title} makes no clip of {footage.length} frames. If these are {clips} clips of "
                f"{each} frames, save and check them one by one. If frames were interpolated, give --length "
                f"{each}."
            ]
    return []


def _require_separate_outputs(args: argparse.Namespace) -> None:
    inputs = args.video, args.spec, args.prompt_file, args.labels, args.profile
    taken = {Path(name).resolve() for name in inputs if name}
    for name in filter(None, (args.report, args.picture)):
        if Path(name).resolve() in taken or Path(name).is_dir():
            raise TSGError(
                f"{name} is a folder, or a file that this command already uses. Name another file."
            )
        taken.add(Path(name).resolve())
