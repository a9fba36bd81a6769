"""`tsg demo`: the tiny model with and without steering, from the same noise."""

import argparse
from pathlib import Path

from .outputs import add_overwrite_argument
from .result import Result
from .spec_file import read_spec_text
from .tiny_model import add_model_arguments, model_from

SPEC = "red then green then blue"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder to write to (default: out)")
    parser.add_argument("--spec", type=Path, help=f"a spec file over the model's colours (default: {SPEC})")
    parser.add_argument("--prompt", help="by default, the spec's colours in alphabetical order")
    add_overwrite_argument(parser)
    add_model_arguments(parser)
    parser.set_defaults(seed=3)


def run(args: argparse.Namespace) -> Result:
    from ..files import write_whole, writing
    from ..steering.settings import Settings
    from ..testbed.cases import Case, prompt_for
    from ..testbed.demo import PICTURE, Take, write_demo
    from ..testbed.sampling import noise

    spec = SPEC if args.spec is None else read_spec_text(args.spec)
    case = Case("demo", "Demo", prompt_for(spec) if args.prompt is None else args.prompt, spec)
    model = model_from(args)
    steering = model.steering(case, Settings())
    takes = [
        Take.judge(method, case, model.sample(case.prompt, noise([args.seed]), run)[0])
        for method, run in (("CFG", None), ("TSG", steering))
    ]
    copy = args.out / "spec.tsg"
    # Editing that copy and passing it back is the natural next step, so the input is never written.
    copies = [] if args.spec and copy.exists() and copy.samefile(args.spec) else [copy]
    with writing(
        [*copies, args.out / PICTURE, *(args.out / take.file_name for take in takes)], args.overwrite
    ):
        write_demo(args.out, case, takes, args.seed)
        for path in copies:
            write_whole(path, spec.rstrip("\n") + "\n")
    lines = [steering.summary(), *(f"{args.out / take.file_name}: {take.verdict}" for take in takes)]
    data = {
        take.method.lower(): {
            "video": str(args.out / take.file_name),
            "satisfied": take.satisfied,
            "clean": take.clean,
        }
        for take in takes
    }
    return Result(
        "\n".join([*lines, f"{args.out / PICTURE}: both beside the spec"]),
        {"prompt": case.prompt, "spec": spec, "seed": args.seed, "picture": str(args.out / PICTURE), **data},
    )
