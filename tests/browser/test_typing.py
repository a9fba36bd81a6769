"""What is typed is what is executed, whatever notes stand between the lines."""

import os
import random

import pytest
from support.browser import ONE_DIAGONAL
from support.browser_spec import SpecNode
from support.browser_text import Typist

pytestmark = [
    pytest.mark.browser,
    pytest.mark.comfyui,
    pytest.mark.parametrize("tab", ONE_DIAGONAL, indirect=True),
]

# Some of the lines have two notes, some one and some none.
TEXT = "cat at 1s\n# a comment\ndog throughout\n\nfox at 3s\n0-2s: an owl lands"
KEYS = ["Enter", "Backspace", "Delete", "ArrowLeft", "ArrowRight", "x", "7", " ", "#"]
PASTES = ["owl", "\n", "\nfox appears at 3s", "no cat at 4s\n", "# é 猫\n\n2-4s: it rains"]


def test_typing_at_the_end_of_each_line_keeps_the_next_line(front_end):
    typist = Typist(SpecNode.show(front_end, TEXT), TEXT)
    for line in range(len(TEXT.splitlines())):
        typist.click(typist.line_ends()[line])
        typist.press(" ", "#")
    typist.spec.expect_run(TEXT.replace("\n", " #\n") + " #")


@pytest.mark.parametrize("keys", ["ArrowRight Backspace x y", "Enter x y"])
def test_lines_are_joined_and_split_while_their_notes_are_out_of_date(front_end, keys):
    text = "cat at 1s\ndog at 2s\nfox at 3s"
    typist = Typist(SpecNode.show(front_end, text), text)
    typist.click(text.index("\n"))
    front_end.page.route("**/tsg/editor/view", lambda route: None)  # No reply comes.
    typist.press(*keys.split())
    front_end.page.unroute_all(behavior="ignoreErrors")
    typist.expect_queued()


def test_typing_over_several_lines_replaces_just_them(front_end):
    typist = Typist(SpecNode.show(front_end, TEXT, size=(660, 820)), TEXT)
    typist.select(TEXT.index("fox"), len(TEXT))
    typist.press("#")
    typist.spec.expect_run("cat at 1s\n# a comment\ndog throughout\n\n#")
    typist.select(0, typist.text.index("dog"))
    front_end.page.keyboard.press('"')
    assert typist.spec.stored() == '"cat at 1s\n# a comment\n"dog throughout\n\n#'


@pytest.mark.parametrize("seed", range(int(os.environ.get("TSG_TYPING_SEEDS", 1))))
def test_random_editing_executes_the_text_of_a_plain_model(front_end, seed):
    chance = random.Random(f"{seed} {front_end.name}")
    typist = Typist(SpecNode.show(front_end, TEXT, size=(660, 820)), TEXT)

    def place():
        """Mostly beside a line break, which is where the notes are."""
        end = chance.choice(typist.line_ends())
        return min(chance.choice([end, end, end + 1, chance.randint(0, end)]), len(typist.text))

    def keys():
        typist.press(*chance.choices(KEYS, k=4))

    def paste():
        typist.paste(chance.choice(PASTES))

    def cut():
        typist.select(place(), place())
        typist.cut()

    def type_over():
        typist.select(place(), place())
        keys()

    def drag_a_bar():
        second = chance.randint(2, 4)
        typist.replace_all("cat at 1s\ndog throughout\n# a comment")
        typist.drag_bar(0, 4, 4 * second, typist.text.replace("1s", f"{second}s"))

    for step in chance.sample([keys, keys, paste, cut, type_over, drag_a_bar, typist.undo] * 2, k=14):
        typist.click(place())
        step()
    typist.expect_queued()
    # Random text is seldom a spec. As comments, all of it can be executed.
    for line in range(len(typist.line_ends())):
        typist.click([-1, *typist.line_ends()][line] + 1)
        typist.press("#")
    typist.click(len(typist.text))
    typist.paste("\ncat throughout")
    typist.spec.expect_run(typist.text)
