"""`tsg bench long`: long videos on the tiny Wan, in a real ComfyUI and on one CPU thread."""

import argparse

import torch

from tsg_core.cli.result import Result

from ..comfyui.process import quiet_comfyui
from ..long_videos import measures
from ..long_videos.graphs import Testbed
from .options import add_journal_argument, clips_from, journal_from

# Each study, with its usual number of clips for a case.
_STUDIES = {
    "windows": (measures.windows, 4),
    "schedules": (measures.schedules, 1),
    "chain": (measures.chain, 3),
    "cost": (measures.cost, 1),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "studies",
        nargs="+",
        choices=list(_STUDIES),
        help="a spec across context windows; the same on their other schedules; three chained clips; "
        "one window's time and memory",
    )
    parser.add_argument("--clips", type=int, help="for each case (default: from 1 to 4, by study)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--share", type=float, help="of the steps that planned mode steers (default: all)")
    add_journal_argument(parser)


def run(args: argparse.Namespace) -> Result:
    clips, journal = None if args.clips is None else clips_from(args), journal_from(args, "long", "studies")
    torch.set_num_threads(1)
    parts, data = [], {}
    with quiet_comfyui() as host:
        bed = Testbed(host, args.share)
        for name in args.studies:
            study, usual = _STUDIES[name]
            words, data[name] = study(bed, clips or usual, args.seed, journal)
            parts.append(f"{name}:\n{words}")
    return Result("\n\n".join(parts), data)
