"""The options that choose a language model and its injection, shared by the commands that question one."""

import argparse

from ..checker.video_qa.injection import OTHER_BETA, TOKENS, Injection
from ..checker.video_qa.profile import Profile
from ..checker.vlm import PAPER_MODEL


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", default=PAPER_MODEL, metavar="ID", help="a VLM's hub id or folder (default: %(default)s)"
    )
    parser.add_argument("--device", help="where the model runs (default: cuda if there is one, else cpu)")


def add_injection_arguments(parser: argparse.ArgumentParser, tokens: bool = False) -> None:
    group = parser.add_argument_group("Temporal Activation Injection")
    group.add_argument("--profile", metavar="FILE", help="the model's profile, from `tsg profile`")
    group.add_argument(
        "--beta", type=float, help=f"the strength (default: the published one, or else {OTHER_BETA})"
    )
    if tokens:
        group.add_argument(
            "--inject", choices=TOKENS, default="first", help="at which tokens of the answer (default: first)"
        )


def injection_from(args: argparse.Namespace) -> Injection | None:
    profile = None if args.profile is None else Profile.read(args.profile)
    return Injection.choose(profile, args.beta, getattr(args, "inject", "first"))
