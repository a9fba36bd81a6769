"""The ways to get labels from a VLM, under the names that users choose them by."""

from collections.abc import Callable, Mapping

from .json_protocol import JSONLabeller
from .labels import Labeller
from .vlm import VLM
from .yes_no import YesNoLabeller

PROTOCOLS: Mapping[str, Callable[[VLM], Labeller]] = {"probabilities": YesNoLabeller, "json": JSONLabeller}
