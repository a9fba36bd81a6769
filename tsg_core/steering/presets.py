"""Named settings. The paper's are the default."""

from dataclasses import fields, replace

from ..errors import TSGError
from .settings import Settings

PAPER = "paper"
TESTBED_TUNED = "testbed-tuned"
STEERING_PRESETS = {
    PAPER: Settings(),
    # A large eta drives most frames to a limit, and the limits hide a concept far harder than they push it.
    TESTBED_TUNED: Settings(rho=1.5, eta=8.0, clip_min=-4.0, clip_max=0.5),
}


def _changes(settings: Settings) -> dict[str, object]:
    values = {field.name: getattr(settings, field.name) for field in fields(settings)}
    return {name: value for name, value in values.items() if value != getattr(Settings, name)}


def steering_preset(name: str) -> Settings:
    if name not in STEERING_PRESETS:
        raise TSGError(f"There is no preset {name!r}. Choose {' or '.join(STEERING_PRESETS)}.")
    return STEERING_PRESETS[name]


def with_preset(settings: Settings, name: str) -> Settings:
    """For forms, where every input has a value: the preset fills those left at the paper's default."""
    preset = steering_preset(name)
    if settings.planned:  # The presets are for the gradient, and their eta would be far too large.
        return settings
    return replace(preset, **_changes(settings))  # type: ignore[arg-type]


def unused_preset(settings: Settings, name: str) -> str | None:
    """A warning, if a preset was chosen that this mode does not read."""
    if settings.planned and name != PAPER:
        return f"The mode {settings.mode} ignores the preset {name}, which is for the paper's method."
    return None


def preset_help() -> str:
    values = ", ".join(f"{name} {value}" for name, value in _changes(STEERING_PRESETS[TESTBED_TUNED]).items())
    return (
        f"{PAPER} has the paper's settings. {TESTBED_TUNED} sets {values}; it was measured only on the tiny "
        "testbed models, not on real Wan or CogVideoX. Planned mode needs no preset, and ignores it."
    )
