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
from ....tsg_core.media.sound import Audio, sound_of
from ....tsg_core.takes.take import Waveform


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
    return footage_of(
        parts.images, fps or parts.frame_rate, sound=as_sound(parts.audio) if parts.audio else None
    )


def audio_of_each(audio: Any, clips: int) -> list[Waveform]:
    """An AUDIO for each clip of a batch. One sound may serve them all."""
    waveform, rate = audio["waveform"], audio["sample_rate"]
    if len(waveform) not in (1, clips):
        raise TSGError(f"There are {len(waveform)} sounds for {clips} clips. Connect the clips' own audio.")
    return [{"waveform": waveform[at % len(waveform)][None], "sample_rate": rate} for at in range(clips)]


def as_sound(audio: Any) -> Audio:
    (own,) = audio_of_each(audio, 1)
    return sound_of(own["waveform"][0], int(own["sample_rate"]))


def _trim(video: Any) -> tuple[float, float] | None:
    """The start and duration of the part that plays; None if only decoding can tell."""
    if hasattr(video, "get_active_trim_window"):
        start, seconds = video.get_active_trim_window()
    else:  # ComfyUI 0.19
        start, seconds = (getattr(video, f"_VideoFromFile__{key}", -1) for key in ("start_time", "duration"))
    return (start, seconds) if start >= 0 else None


def as_tensor(images: Sequence[Image.Image]) -> torch.Tensor:
    return torch.from_numpy(np.stack([np.asarray(image.convert("RGB")) for image in images])) / 255
