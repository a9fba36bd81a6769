"""Refuses clip sizes that a pipeline would round without asking, or fail on in mid-run."""

from ..errors import TSGError

PIXELS_PER_LATENT = 8
# CogVideoX 1.0's VAE decodes an even number of latent frames to three frames too many.
COGVIDEOX_STRIDE = 8


def check_size(width: int, height: int, multiple: int) -> None:
    for name, value in (("width", width), ("height", height)):
        if value < multiple or value % multiple:
            below = max(value // multiple, 1) * multiple
            raise TSGError(
                f"This model needs a {name} that is a multiple of {multiple}, not {value}. "
                f"Use {below} or {below + multiple}."
            )


def check_length(length: int, stride: int) -> None:
    if length <= stride or (length - 1) % stride:
        below = max((length - 1) // stride, 1) * stride + 1
        raise TSGError(
            f"This model makes clips of {stride}n + 1 frames, not {length}. Use {below} or {below + stride}."
        )
