"""Opens ComfyUI's VIDEO and IMAGE values, and turns pictures back into IMAGE."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from comfy_api.latest import InputImpl, io
from PIL import Image

from ....tsg_core.errors import TSGError
from ....tsg_core.media.clip import Footage, footage_of
from ....tsg_core.media.read import open_footage


def clip_inputs() -> list[io.Input]:
    return [
        io.Video.Input("video", optional=True, tooltip="The clip. Connect this or images."),
        io.Image.Input("images", optional=True, tooltip="One clip's frames. Connect this or video."),
    ]


def input_footage(video: Any, images: Any, fps: float, likely_fps: float) -> Footage:
    """Whichever of `clip_inputs` is connected. An `fps` of 0 is the video's own, or else `likely_fps`."""
    if (video is None) == (images is None):
        raise TSGError("Connect the clip to either video or images, and leave the other unconnected.")
    if video is None:
        return footage_of(images, fps or likely_fps)
    # A video that lies in a file is never decoded whole.
    if isinstance(video, InputImpl.VideoFromFile) and (trim := _trim(video)):
        return open_footage(video.get_stream_source(), fps=fps or None, likely_fps=likely_fps, trim=trim)
    parts = video.get_components()
    return footage_of(parts.images, fps or parts.frame_rate)


def _trim(video: Any) -> tuple[float, float] | None:
    """The start and duration of the part that plays; None if only decoding can tell."""
    if hasattr(video, "get_active_trim_window"):
        start, seconds = video.get_active_trim_window()
    else:  # ComfyUI 0.19
        start, seconds = (getattr(video, f"_VideoFromFile__{key}", -1) for key in ("start_time", "duration"))
    return (start, seconds) if start >= 0 else None


def as_tensor(images: Sequence[Image.Image]) -> torch.Tensor:
    return torch.from_numpy(np.stack([np.asarray(image.convert("RGB")) for image in images])) / 255
