"""Reads the spec and the prompt that a command was given."""

import argparse
from pathlib import Path

from ..errors import TSGError
from ..files import read_text
from ..language.limits import MAX_CHARACTERS

_BYTES_PER_CHARACTER = 4  # the most that any Unicode encoding takes


def read_spec_text(path: str | Path) -> str:
    return read_text(path, max_bytes=(MAX_CHARACTERS + 1) * _BYTES_PER_CHARACTER)


def add_prompt_file_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--prompt-file", metavar="FILE", help="the prompt, whose shots and times are beats")


def read_texts(spec_file: str | None, prompt_file: str | None) -> tuple[str, str]:
    """The spec's text and the prompt. Either file may be left out."""
    if not (spec_file or prompt_file):
        raise TSGError("There is nothing to read. Name a spec file, or a prompt with --prompt-file.")
    prompt = read_spec_text(prompt_file) if prompt_file else ""
    if not (spec_file or prompt.strip()):
        raise TSGError(f"{prompt_file} is empty. Write the prompt in it.")
    return read_spec_text(spec_file) if spec_file else "", prompt
