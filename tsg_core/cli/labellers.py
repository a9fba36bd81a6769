"""The options that choose a labeller, shared by the commands that check clips."""

import argparse
import contextlib
from collections.abc import Iterator

from tqdm import tqdm

from ..checker.cache import CachedLabeller, FolderStore
from ..checker.labels import Labeller, Progress
from ..checker.protocols import PROTOCOLS
from ..checker.vlm import DEFAULT_MODEL


def add_labeller_arguments(parser: argparse.ArgumentParser, model_flag: str = "--model") -> None:
    group = parser.add_argument_group("labeller")
    source = group.add_mutually_exclusive_group()
    source.add_argument(
        model_flag, dest="vlm", metavar="ID", help=f"a VLM's hub id or folder (default: {DEFAULT_MODEL})"
    )
    source.add_argument("--detector", metavar="ID", help="an object detector's hub id, folder or YOLO file")
    source.add_argument("--labels", metavar="FILE", help="a file of labels, or an earlier report")
    source.add_argument("--pixel-rule", action="store_true", help="the testbed's rule, for its clips only")
    group.add_argument(
        "--protocol",
        choices=PROTOCOLS,
        default="probabilities",
        help="how to ask the VLM; json is the paper's",
    )
    group.add_argument("--threshold", type=float, help="the confidence at which a detector's box counts")
    group.add_argument("--no-cache", action="store_true", help="neither reuse nor store labels")


def labeller_from(args: argparse.Namespace, default: str = DEFAULT_MODEL) -> Labeller:
    """The chosen labeller, on `args.device` if the command has that option."""
    labeller = _uncached(args, getattr(args, "device", None), default)
    return labeller if args.no_cache else CachedLabeller(labeller, FolderStore.of_user())


def _uncached(args: argparse.Namespace, device: str | None, default: str) -> Labeller:
    if args.labels is not None:
        from ..checker.label_file import FileLabeller

        return FileLabeller.read(args.labels)
    if args.pixel_rule:
        from ..checker.rule import RuleLabeller
        from ..testbed.pixels import label_frames

        return RuleLabeller("pixel rule", label_frames)
    if args.detector is not None:
        from ..checker.detector import load_detector

        return load_detector(args.detector, device, args.threshold)
    from ..checker.transformers_vlm import load_vlm

    return PROTOCOLS[args.protocol](load_vlm(default if args.vlm is None else args.vlm, device))


@contextlib.contextmanager
def frame_progress(title: str = "Labelling") -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal."""
    with tqdm(desc=title, unit="frame", leave=False, disable=None) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show
