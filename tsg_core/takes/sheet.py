"""The page that shows a folder's takes, each with its seed and its verdict. It needs no server."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any
from urllib.parse import quote

Listed = Mapping[str, Any]  # a take, as the ledger stores it

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Takes</title>
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { margin: 1.5rem }
pre { white-space: pre-wrap; font: inherit; max-width: 60rem; opacity: .8 }
.takes { display: grid; grid-template-columns: repeat(auto-fill, minmax(18rem, 1fr)); gap: 1rem }
figure { margin: 0; padding-top: .4rem; border-top: 4px solid #d9534f; overflow-wrap: anywhere }
figure.passed { border-color: #3a9d5d }
video { width: 100%; max-height: 60vh; background: #000 }
p { margin: .3rem 0 }
</style>
"""


def _figure(take: Listed) -> str:
    place = f", clip {take['index'] + 1} of its batch" if take["batch"] > 1 else ""
    kind, file = "passed" if take["satisfied"] else "failed", quote(take["file"])
    title = escape(f"Seed {take['seed']}{place}")
    lines = "".join(f"<p>{escape(line)}</p>" for line in (take["headline"], *take["reasons"]))
    return (
        f'<figure class="{kind}"><video src="{file}" controls loop preload="metadata"></video>'
        f'<figcaption><a href="{file}"><b>{title}</b></a>{lines}</figcaption></figure>'
    )


def sheet_of(takes: Sequence[Listed]) -> str:
    """The latest graph's takes come first, and the best of those first."""
    sections = []
    for recipe in dict.fromkeys(take["recipe"] for take in reversed(takes)):
        own = sorted((take for take in takes if take["recipe"] == recipe), key=lambda take: -take["score"])
        asked = "\n\n".join(filter(None, (own[0]["prompt"], own[0]["spec"])))
        figures = "\n".join(map(_figure, own))
        sections.append(
            f"<h2>{sum(take['satisfied'] for take in own)} of {len(own)} takes passed</h2>\n"
            f'<pre>{escape(asked)}</pre>\n<div class="takes">\n{figures}\n</div>\n'
        )
    return _HEAD + "".join(sections) + "</html>\n"
