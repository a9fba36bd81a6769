"""One description for each family of video models."""

from ..errors import TSGError
from .video_model import VideoModel

WAN = VideoModel("wan", "Wan", fps=16, attention="cross", text_tokens=512, strides=(4,), lengths=(4, 1))
# Its 1.0 VAE decodes an even number of latent frames to three frames too many, so lengths go in eights.
COGVIDEOX = VideoModel(
    "cogvideox", "CogVideoX", fps=8, attention="joint", text_tokens=226, strides=(4,), lengths=(8, 1)
)
LTX = VideoModel(
    "ltx", "LTX-2", fps=25, attention="cross", text_tokens=1024, strides=(8,), lengths=(8, 1), overlap=9
)
MINIMAX_H3 = VideoModel(
    "minimax-h3",
    "MiniMax H3",
    fps=24,
    attention="joint",
    text_tokens=None,
    strides=(4, 4, 4, 4, 1),
    lengths=(17, 5),
    rounds_up=True,
    overlap=5,
)
MODELS = {model.name: model for model in (WAN, COGVIDEOX, LTX, MINIMAX_H3)}
DEFAULT_MODEL = WAN


def model_named(name: str) -> VideoModel:
    if name not in MODELS:
        raise TSGError(f"There is no model family {name!r}. Choose one of {', '.join(MODELS)}.")
    return MODELS[name]
