"""Timed sentences in diffusers: typed once, and the same as a prompt that spells them out."""

import json

import pytest
import torch

from tsg_core import TSGError
from tsg_core.cli import main
from tsg_core.pipelines.attach import add_tsg
from tsg_core.steering.settings import MODES, Settings

SPEC = "0-0.5s: a dog runs\n0.5-1s: a zebra sits"
ENCODED = "grass. a dog runs. a zebra sits."


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["wan2.1-1.3b", "cogvideox-2b"])
def test_sentences_are_added_and_steered(stock, name, mode):
    pipe, call = stock(name)
    with add_tsg(pipe, SPEC, Settings(mode=mode), fps=16) as tsg:
        steered = call("grass")
        assert f"Encoded: {ENCODED}" in tsg.summary()
        assert torch.equal(steered, call(ENCODED))
    assert not torch.equal(steered, call(ENCODED))


def test_a_sentence_that_would_be_cut_off_or_left_out_is_an_error(stock):
    pipe, call = stock("wan2.1-1.3b")
    with add_tsg(pipe, SPEC, prompt="grass"):
        with pytest.raises(TSGError, match="would be cut off"):
            call("grass " * 510)
        with pytest.raises(TSGError, match=f"cannot be added.*{ENCODED}"):
            call(None, prompt_embeds=torch.zeros(1, 8, 8))


def test_generate_adds_sentences_to_the_clip_and_to_its_twin(tiny, tmp_path, capsys):
    preset = tiny("wan2.1-1.3b")
    (tmp_path / "spec").write_text(SPEC, encoding="utf-8")
    options = f"--width {preset.width} --height {preset.height} --length 17 --steps 2 --offload none".split()
    options += ["--checkpoint", preset.checkpoint, "--spec", str(tmp_path / "spec"), "--twin", "--json"]
    for name, prompt in (("short", "grass"), ("whole", ENCODED)):
        assert main(["generate", prompt, "--out", str(tmp_path / f"{name}.mp4"), *options]) == 0
        assert ENCODED in json.loads(capsys.readouterr().out)["summary"]
    for ending in (".mp4", "-cfg.mp4"):
        assert (tmp_path / f"short{ending}").read_bytes() == (tmp_path / f"whole{ending}").read_bytes()


def test_what_must_never_show_need_not_be_in_the_prompt(stock):
    pipe, call = stock("wan2.1-1.3b")
    with add_tsg(pipe, SPEC, fps=16):
        expected = call("grass")
    with add_tsg(pipe, f"{SPEC}\nnever subtitles", fps=16) as tsg:
        assert torch.equal(call("grass"), expected) and "does not name subtitles" in tsg.summary()
    with add_tsg(pipe, "never subtitles", fps=16) as tsg:
        alone = call("grass")
    assert torch.equal(alone, call("grass")) and tsg.summary().startswith("Nothing was steered")


TIMED = "grass. [0-0.5s] a dog runs; [0.5-1s] a zebra sits"


def test_a_timed_prompt_is_steered_with_no_spec_as_the_same_sentences_are(stock):
    pipe, call = stock("wan2.1-1.3b")
    with add_tsg(pipe, SPEC, Settings(mode="planned"), fps=16):
        typed = call(TIMED)
    with add_tsg(pipe, settings=Settings(mode="planned"), fps=16) as tsg:
        assert torch.equal(call(TIMED), typed)
        assert tsg.encoded == [TIMED]
        with pytest.raises(TSGError, match="nothing is timed"):
            call("grass")
    assert not torch.equal(call(TIMED), typed)


def test_generate_steers_a_timed_prompt_with_no_spec(tiny, tmp_path, capsys):
    preset = tiny("wan2.1-1.3b")
    options = f"--width {preset.width} --height {preset.height} --length 17 --steps 2 --offload none".split()
    options += ["--checkpoint", preset.checkpoint, "--out", str(tmp_path / "clip.mp4")]
    assert main(["generate", "grass", *options]) == 2
    assert "nothing is timed" in capsys.readouterr().err
    assert main(["generate", TIMED, *options]) == 0
    assert "a zebra sits" in capsys.readouterr().out
