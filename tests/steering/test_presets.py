from dataclasses import replace

import pytest

from tsg_core.errors import TSGError
from tsg_core.steering.presets import preset_help, steering_preset, with_preset
from tsg_core.steering.settings import Settings

TUNED = Settings(rho=1.5, eta=8, clip_min=-4, clip_max=0.5)


def test_the_paper_preset_changes_nothing():
    assert steering_preset("paper") == Settings()
    assert with_preset(Settings(rho=2, layers="1-"), "paper") == Settings(rho=2, layers="1-")


def test_a_preset_fills_only_the_inputs_left_at_their_defaults():
    assert with_preset(Settings(), "testbed-tuned") == TUNED
    assert with_preset(Settings(eta=2, n_tsg=4), "testbed-tuned") == replace(TUNED, eta=2, n_tsg=4)
    assert not with_preset(Settings(rho=0), "testbed-tuned").active


def test_the_help_gives_the_values_and_their_limits():
    assert "rho 1.5, eta 8.0, clip_min -4.0, clip_max 0.5" in preset_help()
    assert "not on real Wan" in preset_help()
    with pytest.raises(TSGError, match="paper or testbed-tuned"):
        steering_preset("best")
