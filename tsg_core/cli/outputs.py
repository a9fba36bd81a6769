"""The option that every command which writes files shares."""

import argparse


def add_overwrite_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="also replace files that tsg did not write, or that were edited",
    )
