"""Places a template's nodes: what the user writes and gets on one screen, and the machinery below it."""

from typing import Any

Json = dict[str, Any]

GAP, TITLE, GROUP_TITLE = 20, 30, 50
FOOTER = 40  # Vue nodes are taller than canvas nodes.

# The first screen has three columns. On 1440x900 it opens at about 85%.
COLUMNS, SCREEN_HEIGHT = (640, 420, 500), 930
EDITORS = ("TSGTemporalSpec", "TSGVideoQuestion")
VERDICTS = ("TSGTakes", "TSGSpecChecker")
# These grow downwards when they get a picture to show, so nothing stands under one.
SHOWING = ("SaveVideo", "LoadVideo", "LoadImage", "TSGSteeringReport")
NOTE_HEIGHT = 360
COMPARED_WIDTH, COMPARED_HEIGHT = 310, 370

# The machinery's groups from left to right, each with the parts of class names that fall into it.
GROUPS = {
    "Models": ("Loader", "ModelSampling"),
    "Prompt and size": ("TextEncode", "Latent", "ToVideo", "LoadImage", "Spec"),
    "Steer and sample": ("TSGModelPatch", "Guider", "Sampler", "Scheduler", "Noise", "Sigmas"),
    "Check and join": ("Retake", "LongVideo"),
    "Video": ("Decode", "Video"),
    "Result": ("",),
}
MACHINERY_TOP, COLUMN_HEIGHT = SCREEN_HEIGHT + 160, 1300
# These say what they did in a panel that hangs under them.
TALKERS = (
    "TSGModelPatch",
    "TSGGuider",
    "TSGTextEncode",
    "TSGAttachSpec",
    "TSGEstimateProfile",
    "MiniMaxH3ImageToVideo",
)
PANEL = 150


def _one_of(nodes: list[Json], kinds: tuple[str, ...]) -> list[Json]:
    """The last node of the first kind that there is."""
    return next((found[-1:] for kind in kinds if (found := [n for n in nodes if n["type"] == kind])), [])


def _stack(column: list[Json], left: int, width: int) -> None:
    """The last node takes the height that the others leave."""
    top = 0
    for node in column:
        own = NOTE_HEIGHT if node["type"] == "MarkdownNote" else node["size"][1]
        height = SCREEN_HEIGHT - top - TITLE - FOOTER if node is column[-1] else own
        node.update(pos=[left, top + TITLE], size=[width, height])
        top += TITLE + height + FOOTER


def _comparison(nodes: list[Json], left: int) -> list[Json]:
    """Each video over its checker, which is collapsed so that its verdict hangs right under it."""
    videos, checkers = (
        [node for node in nodes if node["type"] == kind] for kind in ("SaveVideo", "TSGSpecChecker")
    )
    for place, (video, checker) in enumerate(zip(videos, checkers, strict=True)):
        x = left + place * (COMPARED_WIDTH + GAP)
        video.update(pos=[x, TITLE], size=[COMPARED_WIDTH, COMPARED_HEIGHT])
        checker.update(pos=[x, 2 * TITLE + COMPARED_HEIGHT + FOOTER], flags={"collapsed": True})
        checker["size"] = [COMPARED_WIDTH, checker["size"][1]]
    return videos + checkers


def first_screen(nodes: list[Json]) -> tuple[list[Json], list[int]]:
    """Place and size the nodes that a template opens on. Returns them, and the area that they cover."""
    columns = [_one_of(nodes, EDITORS)]
    showing = [node for kind in SHOWING for node in _one_of(nodes, (kind,))]
    compared = (
        _comparison(nodes, COLUMNS[0] + GAP)
        if len([n for n in nodes if n["type"] == "SaveVideo"]) > 1
        else []
    )
    if not compared:
        last = _one_of(nodes, VERDICTS) or showing[:1]
        columns += [
            _one_of(nodes, ("MarkdownNote",)) + [node for node in showing if node not in last][:1],
            last,
        ]
    left = 0
    for column, width in zip(columns, COLUMNS, strict=False):
        _stack(column, left, width)
        left += width + GAP if column else 0
    left += len(compared) // 2 * (COMPARED_WIDTH + GAP)
    return [node for column in (*columns, compared) for node in column], [
        0,
        0,
        left - GAP,
        SCREEN_HEIGHT - GAP,
    ]


def group_of(kind: str) -> str:
    return next(title for title, parts in GROUPS.items() if any(part in kind for part in parts))


def machinery(members: dict[str, list[Json]]) -> list[Json]:
    """Stack each group's nodes in columns, and return the groups."""
    groups: list[Json] = []
    left = -GAP
    for title in dict.fromkeys([*(title for title in GROUPS if title in members), *members]):
        x, y, right, bottom = left + GAP, GROUP_TITLE, left, 0
        for node in members[title]:
            width, height = node["size"]
            if y > GROUP_TITLE and y + height > COLUMN_HEIGHT:
                x, y = right, GROUP_TITLE
            node["pos"] = [x, MACHINERY_TOP + y + TITLE]
            y += TITLE + height + FOOTER + GAP + (PANEL if node["type"] in TALKERS else 0)
            right, bottom = max(right, x + width + GAP), max(bottom, y)
        bounding = [left, MACHINERY_TOP, right - left, bottom]
        groups.append({"id": len(groups) + 1, "title": title, "bounding": bounding, "color": "#3f789e"})
        left = right + GAP
    return groups
