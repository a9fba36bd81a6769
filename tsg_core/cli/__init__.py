"""The `tsg` command. A subcommand is a module with `add_arguments(parser)` and `run(args)`.

The users' commands are here, and the laboratory's are in `tsg_bench.commands`.
"""

import argparse
import contextlib
import importlib
import io
import json
import os
import sys
import traceback
from collections.abc import Sequence
from types import ModuleType
from typing import NoReturn

from ..errors import SpecError, TSGError
from .result import Result

COMMANDS = {
    "demo": "make same-seed CFG and TSG videos with the built-in tiny model",
    "lint": "check a spec file and read it back in plain English",
    "generate": "make a steered video with one of the paper's five models",
    "check": "check a video against a spec",
    "spec": "write a spec from a prompt with a language model",
    "ask": "ask a question about a whole clip",
    "profile": "estimate a model's profile for Temporal Activation Injection",
    "proof": "compare the methods on real Wan for an hour, and write one page",
    "train": "train a tiny testbed model",
    "bench testbed": "compare CFG and TSG on the tiny model",
    "bench study": "run the sweeps, ablations and baselines on the tiny model",
    "bench students": "score the modes on tiny distilled models in ComfyUI",
    "bench typing": "time a keystroke in the editor, in a browser",
    "bench retake": "score TSG Retake on tiny distilled models in ComfyUI",
    "bench long": "measure context windows and chains on the tiny model in ComfyUI",
    "bench cost": "time steering against plain attention",
    "bench cases": "list the benchmark's prompts and specs",
    "bench run": "run the paper's experiments on a model",
    "bench report": "write the tables, plots and page of a run",
    "bench editor": "time the editor's diagnostics",
    "bench labels": "measure a labeller against reference labels",
    "bench speech": "measure a speech model's verdicts on spoken lines",
    "bench cuts": "measure the finding of cuts, in generated clips",
    "bench stories": "measure a VLM on beats of action, in StoryEval's clips",
    "bench actions": "measure a VLM on actions and timed sentences, in spliced clips",
    "bench retry": "measure retrying with new seeds on the tiny model",
    "bench specs": "measure specs written from prompts",
    "bench order": "measure questions about order, with and without injection",
    "bench tempcompass": "answer TempCompass's questions",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TSGError(f"{message}. See `{self.prog} --help`.")


def _overview() -> str:
    rows = "\n".join(f"  {name:<19}{summary}" for name, summary in COMMANDS.items())
    return f"usage: tsg COMMAND [--json] [--help] ...\n\n{rows}"


def load_command(name: str) -> ModuleType:
    # Only the chosen command is imported, so `tsg lint` never waits for torch.
    first, *rest = name.split()
    package = "tsg_bench.commands" if first in ("bench", "proof", "train") else __name__
    return importlib.import_module(f"{package}.{rest[0] if rest else first}")


def parse_command(argv: Sequence[str]) -> tuple[ModuleType, argparse.Namespace]:
    name = " ".join(argv[: 2 if argv[0] == "bench" else 1])
    if name not in COMMANDS:
        raise TSGError(f"There is no command {name!r}.\n{_overview()}")
    command = load_command(name)
    parser = _Parser(prog=f"tsg {name}", description=COMMANDS[name])
    command.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON value on standard output")
    return command, parser.parse_args(argv[len(name.split()) :])


def _failure(error: Exception) -> Result:
    message = str(error)
    if isinstance(error, ModuleNotFoundError) and error.name == "tsg_bench":
        message = "The registry's package has no benchmarks or training. Install from the git repository."
    elif isinstance(error, ModuleNotFoundError):
        message = f"{error}. Install what the command needs, in the pack's folder: python -m pip install ."
    elif not isinstance(error, TSGError | OSError):
        if sys.flags.dev_mode:
            traceback.print_exception(error)
        message = (
            f"The command failed with {type(error).__name__}: {error}. Check its input files. To see where "
            "it failed, run it again with PYTHONDEVMODE=1."
        )
    place = {"line": error.line, "column": error.column} if isinstance(error, SpecError) else {}
    print(f"tsg: {message}", file=sys.stderr)
    return Result("", {"error": message, **place}, 2)


def _show(text: str) -> None:
    """A reader that stops early, as `head` does, must not change the exit code, which is a verdict."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        # A Windows console's code page cannot print every concept name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    words = [word for word in argv if word != "--json"]
    if set(words) <= {"bench", "-h", "--help"}:
        _show(_overview())
        return 0 if {"-h", "--help"} & set(words) else 2
    try:
        command, args = parse_command(words)
        args.json = "--json" in argv
        # Whatever a library prints must not corrupt the JSON.
        with contextlib.redirect_stdout(sys.stderr):
            result: Result = command.run(args)
    except Exception as error:  # Python would exit with 1, which here means "not satisfied"
        result = _failure(error)
    if "--json" in argv:
        _show(json.dumps(result.data, indent=2))
    elif result.text:
        _show(result.text)
    return result.status
