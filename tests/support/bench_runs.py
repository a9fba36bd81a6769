"""Runs `tsg bench` in this process, and reads what it leaves."""

import contextlib
import io
import json

from tsg_core.cli import main

QUICK = ("--model", "testbed", "--steps", "2", "--device", "cpu")


def bench(*words):
    """The exit status and the JSON value."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = main(["bench", *map(str, words), "--json"])
    return status, json.loads(output.getvalue())


def records(folder):
    files = sorted(folder.glob("cases/*/*.json"))
    return {f"{file.parent.name}/{file.stem}": json.loads(file.read_bytes()) for file in files}


def results(folder):
    """All of a run that must not depend on how it was run: its noise, videos and verdicts."""
    return {
        name: (record["made"]["noise"], (folder / "cases" / f"{name}.mp4").read_bytes(), record["verdicts"])
        for name, record in records(folder).items()
    }


def overall(report, **wanted):
    rows = [row for row in report["scores"] if row["category"] == ""]
    (row,) = [row for row in rows if all(row[key] == value for key, value in wanted.items())]
    return row
