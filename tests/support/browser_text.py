"""Edits a spec's text in the browser, and does the same to a plain string."""

# Scrolls a column of a line into view. The end of a line is the blank to the right of it.
_POINT = """(line, column) => {
    const scroller = line.closest(".cm-scroller");
    scroller.scrollTop = line.offsetTop - scroller.clientHeight / 2;
    const texts = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const text = texts.currentNode;
        if (column < text.length) {
            const range = new Range();
            range.setStart(text, column);
            range.setEnd(text, column + 1);
            const { left, top, height } = range.getBoundingClientRect();
            return [left + 1, top + height / 2];
        }
        column -= text.length;
    }
    const { right, bottom } = line.getBoundingClientRect();
    return [right - 20, bottom - 8];
}"""
_SELECTION = """(content) => {
    const lines = [...content.querySelectorAll(".cm-line")];
    const offsetOf = (node, offset) => {
        const index = lines.findIndex((line) => line.contains(node));
        if (index < 0) return null;
        const range = new Range();
        range.setStart(lines[index], 0);
        range.setEnd(node, offset);
        const above = lines.slice(0, index).map((line) => line.textContent + "\\n");
        return (above.join("") + range).length;
    };
    const { anchorNode, anchorOffset, focusNode, focusOffset } = getSelection();
    return [offsetOf(anchorNode, anchorOffset), offsetOf(focusNode, focusOffset)];
}"""
# Completions and hints open after a delay, and would take a click that was meant for the text.
_HIDE_TOOLTIPS = """() => document.head.append(Object.assign(
    document.createElement("style"), { textContent: ".cm-tooltip { display: none !important }" }))"""


class Typist:
    """After each action, the node must hold `text`. The selection is `text[start:end]`."""

    def __init__(self, spec, text):
        self.spec, self.page = spec, spec.page
        self.text, self.start, self.end = text, 0, 0
        self.texts = [text]
        self.undo_stops = []  # the text before each edit that always begins a step of the undo history
        self.actions = []
        self.page.evaluate(_HIDE_TOOLTIPS)

    def line_ends(self):
        return [offset for offset, letter in enumerate(self.text + "\n") if letter == "\n"]

    def click(self, offset):
        self.select(offset, offset)

    def select(self, anchor, head):
        self.spec.expect_text(self.text)
        # A text that was seen before gets its notes back a moment later. That moves the lines, once.
        for _ in range(2):
            # A drag that began inside a selection would move its text, so a click comes first.
            self.page.mouse.click(*self._point(anchor))
            if head != anchor:
                self.page.mouse.down()
                self.page.mouse.move(*self._point(head), steps=2)
                self.page.mouse.up()
            if (selected := self.spec.find(".cm-content").evaluate(_SELECTION)) == [anchor, head]:
                break
        assert selected == [anchor, head], f"in {self.text!r} after {self.actions}"
        self.start, self.end = sorted((anchor, head))
        self._check(f"select {anchor} to {head}")

    def press(self, *keys):
        for key in keys:
            line = self.text[self.text.rfind("\n", 0, self.start) + 1 :]
            if key in ("Enter", "Backspace") and line.startswith(" "):
                continue  # These follow the indentation, which a plain string knows nothing of.
            self.page.keyboard.press(key)
            self._follow(key)
            self._check(repr(key))

    def paste(self, text):
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.page.keyboard.press("Control+v")
        self.undo_stops.append(self.text)
        self._replace(text)
        self._check(f"paste {text!r}")

    def replace_all(self, text):
        self.page.keyboard.press("Control+a")
        self.start, self.end = 0, len(self.text)
        self.paste(text)

    def cut(self):
        if self.start < self.end:  # With no selection, it would take the whole line.
            self.page.keyboard.press("Control+x")
            self.undo_stops.append(self.text)
            self._replace("")
            self._check("cut")

    def drag_bar(self, lane, start, end, text):
        self.spec.expect_text(self.text)
        self.spec.drag(lane, start, end)
        self.spec.expect_text(text)
        self.undo_stops.append(self.text)
        self.text = text
        self._check(f"drag a bar to {end}")

    def undo(self):
        """Goes back to the last stop. Keys are grouped by time, so the number of presses varies."""
        self.text = self.undo_stops.pop() if self.undo_stops else self.texts[0]
        for _ in self.texts:
            if (stored := self.spec.stored()) == self.text:
                break
            assert stored in self.texts, self.actions
            self.page.keyboard.press("Control+z")
        self._check("undo")

    def expect_queued(self):
        """The text is on screen and in the graph that a run would send, even if it is no valid spec."""
        self.spec.expect_text(self.text)
        assert self.spec.front_end.exported()[str(self.spec.id)]["inputs"]["text"] == self.text

    def _follow(self, key):
        if self.start == self.end:
            self.start -= key in ("Backspace", "ArrowLeft") and self.start > 0
            self.end += key in ("Delete", "ArrowRight") and self.end < len(self.text)
        if key == "ArrowLeft":
            self.end = self.start
        elif key == "ArrowRight":
            self.start = self.end
        elif key == "Enter":  # It drops the spaces that would begin the new line.
            if "\n" not in self.text[self.start : self.end]:
                self.end = len(self.text) - len(self.text[self.end :].lstrip(" "))
            self._replace("\n")
        else:
            self._replace("" if key in ("Backspace", "Delete") else key)

    def _replace(self, new):
        self.text = self.text[: self.start] + new + self.text[self.end :]
        self.start = self.end = self.start + len(new)

    def _point(self, offset):
        *above, line = self.text[:offset].split("\n")
        if not self.text:  # The placeholder is showing.
            line = " " * 1000
        return self.spec.find(".cm-line").nth(len(above)).evaluate(_POINT, len(line))

    def _check(self, action):
        self.actions.append(action)
        self.texts.append(self.text)
        stored = self.spec.stored()
        assert stored == self.text, f"{stored!r} should be {self.text!r} after {self.actions}"
