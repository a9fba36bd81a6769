"""The settings of Temporal Activation Injection."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from ...errors import TSGError
from .profile import HOW_TO_MAKE, Profile

Tokens = Literal["first", "every"]
TOKENS: tuple[Tokens, ...] = get_args(Tokens)
FRAMES = 16
MAX_BETA = 10
# From the appendix of "Before It Fades".
BETAS = {
    "Qwen2.5-VL-7B": 0.7,
    "Qwen3-VL-8B": 0.4,
    "InternVL2.5-8B": 0.7,
    "Molmo2-O-7B": 0.3,
    "Gemma4-12B": 0.3,
}
OTHER_BETA = min(BETAS.values())


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def published_beta(model: str) -> float | None:
    """The appendix's beta for a hub id or folder, however it punctuates the model's name."""
    return next((beta for name, beta in BETAS.items() if _letters(name) in _letters(model)), None)


@dataclass(frozen=True)
class Injection:
    profile: Profile
    beta: float
    tokens: Tokens = "first"

    def __post_init__(self) -> None:
        if not 0 <= self.beta <= MAX_BETA:
            raise TSGError(f"beta must be from 0 to {MAX_BETA}, not {self.beta}. Try {OTHER_BETA}.")
        if self.tokens not in TOKENS:
            raise TSGError(f"Injection is at the first token or at every token, not {self.tokens!r}.")
        if self.beta and not self.profile.has_later_layers:
            raise TSGError(f"{self.profile.summary()} Ask without a profile, or estimate it on other clips.")

    @classmethod
    def of(cls, profile: Profile, beta: float | None = None, tokens: Tokens = "first") -> "Injection":
        """Without a beta, the appendix's for the profile's model, or else its lowest."""
        return cls(profile, (published_beta(profile.model) or OTHER_BETA) if beta is None else beta, tokens)

    @classmethod
    def choose(cls, profile: Profile | None, beta: float | None, tokens: Tokens) -> "Injection | None":
        """None for the plain model. Settings that would be ignored for want of a profile are an error."""
        if profile is None and (beta or tokens != "first"):
            raise TSGError(f"Injection needs the model's profile, and none is given. {HOW_TO_MAKE}")
        return None if profile is None else cls.of(profile, beta, tokens)

    @property
    def gains(self) -> tuple[float, ...]:
        """beta * w_l for each layer."""
        return tuple(self.beta * weight for weight in self.profile.weights)

    def summary(self) -> str:
        if not self.beta:
            return "beta is 0, so the plain model answered."
        where = "the first token" if self.tokens == "first" else "every token"
        untuned = "" if published_beta(self.profile.model) else " No beta has been published for this model."
        return f"Injected from layer {self.profile.source} at {where}, with beta {self.beta:g}.{untuned}"
