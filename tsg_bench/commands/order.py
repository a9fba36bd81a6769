"""`tsg bench order`: accuracy on forward and reversed clips, with and without injection."""

import argparse
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from tsg_core.checker.video_qa.files import read_frames
from tsg_core.checker.video_qa.injection import Injection
from tsg_core.checker.video_qa.profile import Profile
from tsg_core.cli.language_options import add_model_arguments
from tsg_core.cli.result import Result
from tsg_core.errors import TSGError

from .options import add_journal_argument, journal_from

_COLUMNS = ("accuracy", "both_directions", "ranked")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="clips, and a labels.json of what each one's frames show")
    add_model_arguments(parser)
    parser.add_argument(
        "--profile", required=True, metavar="FILE", help="from `tsg profile`; its own clips are not tested"
    )
    parser.add_argument(
        "--beta", type=float, nargs="+", default=[None], help="the strengths to try (default: the model's)"
    )
    parser.add_argument("--time", action="store_true", help="also time one answer with and without injection")
    add_journal_argument(parser)


def _row(row: dict[str, Any]) -> str:
    shares = "".join(f"{row[name]['hits']}/{row[name]['trials']}".rjust(17) for name in _COLUMNS)
    test = row["against_plain"]
    return f"{row['beta']:<5g}{shares}   +{test['wins']} -{test['losses']}, p = {test['p']:.2g}"


def run(args: argparse.Namespace) -> Result:
    from tsg_core.checker.transformers_vlm import load_vlm
    from tsg_core.checker.video_qa.fingerprint import require_match

    from ..vlm import order

    profile = Profile.read(args.profile)
    injections = [Injection.of(profile, beta) for beta in (0, *args.beta)]
    questions = order.read_questions(args.folder / "labels.json")
    names = [name for name in questions if read_frames(args.folder / name).digest not in profile.clips]
    if not names:
        raise TSGError(
            "No clip is left to test. Add some that the profile was not estimated on, and whose first and "
            "last labels differ."
        )
    vlm = load_vlm(args.model, args.device)
    require_match(profile, vlm)

    def ask_about(name: str) -> list[dict[str, Any]]:
        trials = list(order.trials(vlm, read_frames(args.folder / name), questions[name], injections))
        for trial in trials:
            direction, yes = "reversed" * trial.reverse or "forward", " ".join(f"{p:.3f}" for p in trial.yes)
            print(f"{name} {direction}: {trial.question} True: {trial.truth}. Yes: {yes}", flush=True)
        return list(map(asdict, trials))

    found = journal_from(args, "order", "time").run({name: partial(ask_about, name) for name in names})
    trials = [order.Trial(**fields) for asked in found.values() for fields in asked]
    rows = order.summarise(trials, [injection.beta for injection in injections])
    data: dict[str, object] = {
        "model": vlm.name,
        "clips": names,
        "betas": rows,
        "trials": [asdict(trial) for trial in trials],
    }
    lines = [profile.summary(), "beta " + "".join(name.rjust(17) for name in _COLUMNS), *map(_row, rows)]
    if args.time:
        data["cost"] = cost = order.cost(
            vlm, read_frames(args.folder / names[0]), trials[0].question, injections[1]
        )
        lines.append("{plain:.2f} s plain, {injected:.2f} s injected: {ratio:.2f} times".format(**cost))
    return Result("\n".join(lines), data)
