import numpy as np
import pytest
from support.vlms import save_tiny_detector

from tsg_core.checker.detector import load_detector
from tsg_core.checker.labels import Subject
from tsg_core.errors import TSGError
from tsg_core.media.clip import sample_frames

CLIP = sample_frames(np.zeros((2, 32, 32, 3)), fps=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_detector(tmp_path_factory.mktemp("detector"))


@pytest.mark.parametrize(("threshold", "found"), [(None, True), (0.59, True), (0.61, False)])
def test_a_class_is_present_from_the_threshold_up(folder, threshold, found):
    labeller = load_detector(folder, "cpu", threshold)
    traces = labeller.label(CLIP, [Subject("pet", "A cat"), Subject("light", "traffic-light")]).traces
    assert (traces["pet"].labels, traces["light"].labels) == ((found, found), (False, False))
    assert (traces["pet"].probabilities[0] > 0.5) == found
    assert labeller.detect(CLIP.frames) == [{"cat"} if found else set()] * 2


def test_a_class_that_the_detector_lacks_is_an_error_and_not_absent(folder):
    with pytest.raises(TSGError, match=r'no class "a sitting dog".*nearest: dog'):
        load_detector(folder, "cpu").label(CLIP, [Subject("sitting", "a sitting dog")])


def test_a_model_that_is_no_detector(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}', encoding="utf-8")
    with pytest.raises(TSGError, match="not an object detector"):
        load_detector(tmp_path, "cpu")
