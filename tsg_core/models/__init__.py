"""What each family of video models is like. No other package holds a stride, a legal length or a rate."""

from .families import COGVIDEOX, DEFAULT_MODEL, LTX, MINIMAX_H3, MODELS, WAN, model_named
from .timed import TimedSpec
from .video_model import VideoModel

__all__ = [
    "COGVIDEOX",
    "DEFAULT_MODEL",
    "LTX",
    "MINIMAX_H3",
    "MODELS",
    "WAN",
    "TimedSpec",
    "VideoModel",
    "model_named",
]
