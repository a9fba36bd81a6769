"""`tsg bench retake`: how many failed takes TSG Retake mends on the tiny distilled models, in ComfyUI."""

import argparse
from functools import partial
from statistics import fmean
from typing import Any

from tsg_core.cli.result import Result

from ..comfyui.process import quiet_comfyui
from ..trials import percent_table
from .options import add_journal_argument, clips_from, journal_from

_FAMILIES = ("wan", "ltx", "minimax")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--families", nargs="+", choices=_FAMILIES, default=list(_FAMILIES))
    parser.add_argument("--clips", type=int, default=4, help="takes of each case and start (default 4)")
    parser.add_argument("--seed", type=int, default=0)
    add_journal_argument(parser)


def _row(records: list[dict[str, Any]]) -> list[float]:
    mended = [record["retake"] for record in records if record["retake"]["mended"]]
    return [
        len(mended) / len(records),
        sum(own["clean"] for own in mended) / len(records),
        fmean([own["same_frames"] for own in mended] or [0]),
        fmean(record["new seed"]["mended"] for record in records),
    ]


def run(args: argparse.Namespace) -> Result:
    takes, journal = clips_from(args), journal_from(args, "retake", "families")
    failed: dict[str, list[dict[str, Any]]] = {}
    with quiet_comfyui() as host:
        from ..students.nodes import node_classes
        from ..students.retakes import TRIES, measure
        from ..students.scoring import CASE_SETS

        host.load_extras("primitive")
        host.nodes.NODE_CLASS_MAPPINGS.update(node_classes(host))
        for family in args.families:
            for start in ("text", "an image"):
                tasks = {
                    f"{family} from {start}: {case.id}": partial(
                        measure, host, family, case, start != "text", args.seed, takes
                    )
                    for case in CASE_SETS["all"]
                }
                failed[f"{family} from {start}"] = [
                    each for own in journal.run(tasks).values() for each in own
                ]
    rows = failed | {"All": [record for records in failed.values() for record in records]}
    table = percent_table(
        ("Mended", "Mended and clean", "Frames unchanged", "New seeds mend"),
        {f"{name}, {len(records)} failed": _row(records) for name, records in rows.items() if records},
    )
    return Result(f"Percent of failed takes, within {TRIES} tries.\n\n{table}", failed)
