"""Places a template's nodes: what the user writes and gets on one screen, and the machinery below it."""

from typing import Any

Json = dict[str, Any]

GAP, TITLE, GROUP_TITLE = 20, 30, 50
FOOTER = 40  # Vue nodes are taller than canvas nodes.

# The first screen has three columns. On 1440x900 it opens at about 85%.
COLUMNS, SCREEN_HEIGHT = (640, 420, 500), 930
PROMPTS = (
    "TSGSpecFromPrompt",
    "PrimitiveStringMultiline",
    "MiniMaxH3ImageToVideo",
    "MiniMaxH3ReferenceToVideo",
    "TSGTextEncode",
)
EDITORS = ("TSGTemporalSpec", "TSGVideoQuestion")
VERDICTS = ("TSGRetry", "TSGPickBest", "TSGSpecChecker")
# These fill what is left of the screen, two to a column, as far as there is room.
WANTED = ("SaveVideo", "LoadVideo", "MarkdownNote", "LoadImage", "TSGSteeringReport")

# The machinery's groups from left to right, each with the parts of class names that fall into it.
GROUPS = {
    "Models": ("Loader", "ModelSampling"),
    "Prompt and size": ("TextEncode", "Latent", "ToVideo", "LoadImage", "Spec"),
    "Steer and sample": ("TSGModelPatch", "Guider", "Sampler", "Scheduler", "Noise", "Sigmas"),
    "Video": ("Decode", "Video"),
    "Result": ("",),
}
MACHINERY_TOP, COLUMN_HEIGHT = SCREEN_HEIGHT + 160, 1300
# These say what they did in a panel that hangs under them.
TALKERS = ("TSGModelPatch", "TSGGuider", "TSGTextEncode", "TSGAttachSpec", "TSGEstimateProfile")
PANEL = 150


def _one_of(nodes: list[Json], kinds: tuple[str, ...]) -> list[Json]:
    """The last node of the first kind that there is."""
    return next((found[-1:] for kind in kinds if (found := [n for n in nodes if n["type"] == kind])), [])


def first_screen(nodes: list[Json]) -> tuple[list[Json], list[int]]:
    """Place and size the nodes that a template opens on. Returns them, and the area that they cover."""
    verdict, prompt = _one_of(nodes, VERDICTS), _one_of(nodes, PROMPTS)
    wanted = [node for kind in WANTED for node in _one_of(nodes, (kind,))]
    if len(videos := [node for node in nodes if node["type"] == "SaveVideo"]) > 1:  # a comparison
        verdict, wanted = [], videos + wanted[1:]
    columns = [prompt + _one_of(nodes, EDITORS), wanted[:2], verdict or wanted[2:4]]
    if not verdict and len(wanted) == 2:
        columns[1:] = wanted[:1], wanted[1:]
    left = 0
    for column, width in zip(columns, COLUMNS, strict=True):
        top = 0
        for place, node in enumerate(column):
            share = (SCREEN_HEIGHT - top) // (len(column) - place) - TITLE - FOOTER
            height = node["size"][1] if node in prompt else share
            node.update(pos=[left, top + TITLE], size=[width, height])
            top += TITLE + height + FOOTER
        left += width + GAP if column else 0
    return [node for column in columns for node in column], [0, 0, left - GAP, SCREEN_HEIGHT - GAP]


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
