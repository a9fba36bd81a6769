"""Image quality by MUSIQ-SPAQ (appendix E.6), through pyiqa if the user has installed it."""

from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from PIL import Image

from tsg_core.errors import TSGError
from tsg_core.media.read import read_clip

LONGEST_SIDE = 512


def has_pyiqa() -> bool:
    return find_spec("pyiqa") is not None


def _prepare(frame: Image.Image) -> torch.Tensor:
    """[1, 3, height, width] in [0, 1]. VBench shrinks bilinearly and without antialiasing."""
    image = torch.from_numpy(np.array(frame)).permute(2, 0, 1)[None].float()
    if (scale := LONGEST_SIDE / max(frame.size)) < 1:
        size = (int(scale * frame.height), int(scale * frame.width))
        image = torch.nn.functional.interpolate(image, size, mode="bilinear")
    return image.div(255).clamp(0, 1)


class Musiq:
    def __init__(self, device: torch.device) -> None:
        try:
            import pyiqa

            self._metric = pyiqa.create_metric("musiq-spaq", device=device)
        except Exception as error:  # importing pyiqa and downloading its weights fail in many ways
            raise TSGError(
                f"pyiqa could not load MUSIQ ({type(error).__name__}: {error}). Once it can, the same "
                "command adds image quality to the run."
            ) from error

    def rate(self, video: Path) -> float:
        """The mean over the frames that the checker samples."""
        return fmean(float(self._metric(_prepare(frame))) for frame in read_clip(video).frames)
