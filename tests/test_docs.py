"""Runs the manual's examples and follows its links."""

import re
import shlex
from pathlib import Path

import pytest

from tsg_core import Spec
from tsg_core.chain.duration import first_clip
from tsg_core.cli import parse_command
from tsg_core.language.forms import FORMS
from tsg_core.models import DEFAULT_MODEL, TimedSpec

ROOT = Path(__file__).parents[1]
PAGES = [page for kind in ("*.md", "docs/*.md", "web/dist/docs/*/en.md") for page in sorted(ROOT.glob(kind))]


def found(pattern):
    return [
        pytest.param(match, id=f"{page.relative_to(ROOT).as_posix()}:{index}")
        for page in PAGES
        for index, match in enumerate(re.findall(pattern, page.read_text(encoding="utf-8")))
    ]


@pytest.mark.parametrize("text", found(r"(?s)```tsg\n(.*?)```"))
def test_specs_are_usable(text):
    assert Spec.parse(text).on_grid(21, 5).diagnostics() == []


@pytest.mark.parametrize("prompt", found(r"(?s)```prompt\n(.*?)```"))
def test_prompts_have_usable_beats(prompt):
    spec = Spec.parse("", prompt)
    assert (len(spec.prompt.beats) > 1, spec.on_grid(21, 5).diagnostics()) == (True, [])


@pytest.mark.parametrize("example", found(r"(?s)```prompt (\d+)s\n(.*?)```"))
def test_long_prompts_make_several_clips(example):
    seconds, prompt = example
    clip = TimedSpec(Spec.parse("", prompt), 81, 16, DEFAULT_MODEL)
    assert len(first_clip(clip, int(seconds)).prompts) > 1


# A block under a "needs" comment wants a real model, and its own area's tests run it on a tiny one.
@pytest.mark.parametrize("code", found(r"(?s)(?<!-->\n)```python\n(.*?)```"))
def test_python_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})  # noqa: S102


@pytest.mark.parametrize("line", found(r"(?m)^tsg ((?:.*\\\n)*.*)"))
def test_commands_take_these_arguments(line):
    words = shlex.split(line.replace("\\\n", " ").partition(" > ")[0], comments=True)
    command, _ = parse_command(words)
    assert callable(command.run)


def test_plain_words_mean_what_the_table_says():
    page = (ROOT / "docs/spec-language.md").read_text(encoding="utf-8").partition("## Times")[0]
    rows = re.findall(r"(?m)^\| `([^`]*)` \| (.*?) \| `(.*?)` \|$", page)
    assert {row[:2] for row in rows} == {(form.example, form.means) for form in FORMS.values()}
    for example in re.findall("`(.*?)`", "".join(re.findall(r"(?m)^\| (`.*?`) \|", page))):
        assert Spec.parse(example).requirements[0].plain
    for row in (row[::2] for row in rows):
        words, formula = (Spec.parse(cell.replace("\\|", "|")).on_grid(21, 5) for cell in row)
        assert words.without_order.compiled[0].gates == formula.compiled[0].gates


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_nodes_page_lists_every_node():
    listed = re.findall(r"`(TSG\w+)`", (ROOT / "docs/nodes.md").read_text(encoding="utf-8"))
    assert sorted(listed) == sorted(path.name for path in ROOT.glob("web/dist/docs/*"))


def test_every_test_that_the_manual_names_exists():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    named = {name for page in PAGES for name in re.findall(r"`(test_\w+)`", page.read_text(encoding="utf-8"))}
    assert named <= set(re.findall(r"def (test_\w+)", source))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#([^)\s]+)", page.read_text(encoding="utf-8")):
        headings = re.findall(
            r"(?m)^#+ (.*)", (page.parent / (path or page.name)).read_text(encoding="utf-8")
        )
        assert anchor in [re.sub(r"[^\w -]", "", words).lower().replace(" ", "-") for words in headings], path
