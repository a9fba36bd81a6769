"""Finds the numbered pictures that Save Image and Video Helper Suite's PNG formats write for a clip."""

import itertools
import re
from collections import defaultdict
from pathlib import Path

from ..errors import TSGError

_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})([^0-9]*\.(?:png|jpe?g|webp|tiff?|bmp))", re.IGNORECASE)
# Video Helper Suite writes clip_00001.001.png, among other clips' files.
_ONE_OF_MANY = re.compile(r".*_[0-9]+\.[0-9]{3,}\.png")


def numbered_pictures(place: Path) -> list[Path]:
    """The frames in a folder, or those that belong with one of them. Empty for any other file."""
    is_folder = place.is_dir()
    if not (is_folder or (place.is_file() and _ONE_OF_MANY.fullmatch(place.name))):
        return []
    series: dict[str, dict[int, Path]] = defaultdict(dict)
    for file in (place if is_folder else place.parent).iterdir():
        if (match := _NUMBERED.fullmatch(file.name)) and not file.name.startswith("."):
            series[f"{match[1]}#{match[3]}"][int(match[2])] = file
    if is_folder:
        # Video Helper Suite also saves each clip's first frame as clip_00001.png, which is no series.
        series = {name: files for name, files in series.items() if ".#" in name} or series
        names = sorted(name for name, files in series.items() if len(files) > 1)
    else:
        names = [name for name, files in series.items() if place in files.values()]
    if len(names) != 1:
        found = f"several series of pictures ({', '.join(names[:5])})" if names else "no numbered pictures"
        raise TSGError(
            f"{place} is a folder with {found}. Check the path: give a video, or one clip's frames."
        )
    files = series[names[0]]
    for number, following in itertools.pairwise(sorted(files)):
        if following != number + 1:
            raise TSGError(f"The picture after {files[number]} is missing. Copy all of the clip's frames.")
    return [files[number] for number in sorted(files)]
