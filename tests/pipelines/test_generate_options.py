"""`tsg generate` with a start image, LoRAs, several seeds and retries."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from support.checkpoints import wan_transformer

from tsg_core.checker.retry import SEED_STEP, Dropped
from tsg_core.checker.rule import RuleLabeller
from tsg_core.cli import generate_retry, main
from tsg_core.pipelines.generation import Generator
from tsg_core.pipelines.loading import stream_text_encoder
from tsg_core.pipelines.loras import Lora
from tsg_core.pipelines.presets import PRESETS
from tsg_core.pipelines.start_image import read_image, size_like

PROMPT, SPEC = "a dog runs", "dog throughout"
PICTURE = Image.new("RGB", (64, 64), "red")


@pytest.fixture
def generate(tiny, tmp_path, capsys):
    (tmp_path / "spec.tsg").write_text(SPEC, encoding="utf-8")

    def run(*more, model="wan2.1-1.3b"):
        preset = tiny(model)
        flags = ["--spec", tmp_path / "spec.tsg", "--out", tmp_path / "clip.mp4", "--device", "cpu"]
        flags += ["--model", model, "--checkpoint", preset.checkpoint, "--dtype", "float32", "--steps", 3]
        flags += ["--width", preset.width, "--height", preset.height, "--length", 9]
        status = main(["generate", PROMPT, "--json", *map(str, [*flags, *more])])
        return status, json.loads(capsys.readouterr().out)

    return run


def saved_seed(path):
    with av.open(str(path)) as video:
        return json.loads(video.metadata["comment"])["seed"]


@pytest.fixture
def verdicts(monkeypatch):
    """The labeller sees the dog, or not, in each clip or preview that it is shown in turn."""

    def script(*seen):
        answers = iter(seen)

        def rule(pixels):
            if (answer := next(answers)) is KeyboardInterrupt:
                raise answer
            return {"dog": [answer] * len(pixels)}

        monkeypatch.setattr(generate_retry, "labeller_from", lambda args: RuleLabeller("rule", rule))

    return script


@pytest.mark.parametrize("name", PRESETS)
def test_a_preview_changes_nothing_and_at_the_last_step_is_the_clip(tiny, name):
    image = PICTURE if name == "wan2.2-5b" else None
    generator, seen = Generator.load(replace(tiny(name), length=9, steps=2), "cpu", image=image), []

    def drop(frames):
        raise Dropped

    with pytest.raises(Dropped):
        generator.generate(PROMPT, generator.noise(1), SPEC, preview=(1, drop))
    plain = generator.generate(PROMPT, generator.noise(1), SPEC).frames
    watched = generator.generate(PROMPT, generator.noise(1), SPEC, preview=(2, seen.append)).frames
    assert torch.equal(watched, plain) and [frames.shape for frames in seen] == [plain.shape]
    assert (seen[0].int() - plain.int()).abs().max() <= 1


def test_retry_drops_a_seed_early_and_saves_the_winner_with_its_twin(generate, verdicts, tmp_path):
    verdicts(False, True, False, True, True)
    status, data = generate("--seed", 5, "--retry", 4, "--early-check", "--twin")
    assert (status, data["seed"], data["satisfied"]) == (0, 5 + 2 * SEED_STEP, True)
    assert [attempt["dropped"] for attempt in data["attempts"]] == [True, False, False]
    assert [saved_seed(path) for path in data["videos"].values()] == [data["seed"]] * 2


def test_several_seeds_never_share_a_retry_and_a_miss_exits_1(generate, verdicts, tmp_path):
    verdicts(False, True, False, False)
    status, data = generate("--seeds", 1, 2, "--retry", 2)
    assert status == 1 and [[a["seed"] for a in clip["attempts"]] for clip in data["clips"]] == [
        [1, 1 + SEED_STEP],
        [2, 2 + SEED_STEP],
    ]
    assert [saved_seed(tmp_path / f"clip-{seed}.mp4") for seed in (1, 2)] == [1 + SEED_STEP, 2]


def test_ctrl_c_keeps_the_best_clip_so_far(generate, verdicts, tmp_path):
    verdicts(False, KeyboardInterrupt)
    status, data = generate("--retry", 9)
    assert (status, data["kept"], saved_seed(tmp_path / "clip.mp4")) == (130, [str(tmp_path / "clip.mp4")], 0)


@pytest.mark.parametrize("name", ["wan2.1-1.3b", "wan2.2-a14b"])
def test_an_image_to_video_checkpoint_is_steered_from_its_image(generate, tiny, tmp_path, name):
    import transformers

    folder, clip = shutil.copytree(tiny(name).checkpoint, tmp_path / "i2v"), name == "wan2.1-1.3b"
    for part in folder.glob("transformer*"):
        shutil.rmtree(part)
        wan_transformer(
            in_channels=36, **{"image_dim": 8, "added_kv_proj_dim": 48} if clip else {}
        ).save_pretrained(part)
    if clip:
        sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 1}
        config = transformers.CLIPVisionConfig(**sizes, image_size=32, patch_size=2)
        transformers.CLIPVisionModelWithProjection(config).save_pretrained(folder / "image_encoder")
        transformers.CLIPImageProcessor(size=32, crop_size=32).save_pretrained(folder / "image_processor")
    index = json.loads((folder / "model_index.json").read_bytes()) | {
        "_class_name": "WanImageToVideoPipeline"
    }
    (folder / "model_index.json").write_text(json.dumps(index), encoding="utf-8")
    PICTURE.save(tmp_path / "start.png")
    status, data = generate("--checkpoint", folder, "--image", tmp_path / "start.png", model=name)
    assert status == 0 and "dog" in data["summary"]


def test_an_image_is_read_as_a_viewer_shows_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # a phone held upright
    Image.new("CMYK", (160, 90)).save(tmp_path / "phone.jpg", exif=exif)
    assert size_like(read_image(tmp_path / "phone.jpg"), PRESETS["wan2.2-5b"]) == (704, 1280)
    Image.fromarray(np.full((4, 4), 100 * 257, np.uint16)).save(tmp_path / "deep.png")
    assert read_image(tmp_path / "deep.png").getpixel((0, 0)) == (100, 100, 100)


def lora_file(path, layer, width=48, names=("lora_A", "lora_B"), **more):
    down, up = torch.randn(2, width), torch.randn(width, 2)
    save_file({f"{layer}.{names[0]}.weight": down, f"{layer}.{names[1]}.weight": up, **more}, path)
    return up @ down


def test_loras_add_their_strength_to_the_expert_that_they_name(tiny, tmp_path):
    a, b, preset = tmp_path / "a.safetensors", tmp_path / "b.safetensors", tiny("wan2.2-a14b")
    first = lora_file(a, "transformer.blocks.0.attn2.to_q")
    layer = "diffusion_model.blocks.0.cross_attn.q"  # as ComfyUI's are saved
    second = lora_file(b, layer, names=("lora_down", "lora_up"), **{f"{layer}.alpha": torch.tensor(1.0)}) / 2
    plain = Generator.load(preset, "cpu").pipe
    tuned = Generator.load(preset, "cpu", loras=[Lora(a, 0.5), Lora(b), Lora(b, -2, low_noise=True)]).pipe
    for part, change in (("transformer", 0.5 * first + second), ("transformer_2", -2 * second)):
        before, after = (getattr(pipe, part).blocks[0].attn2.to_q for pipe in (plain, tuned))
        assert type(after) is torch.nn.Linear
        torch.testing.assert_close(after.weight, before.weight + change)


def test_a_lora_reaches_cogvideox(generate, tmp_path):
    lora_file(tmp_path / "a:b.safetensors", "transformer.transformer_blocks.0.attn1.to_v", 32)
    frames = []
    for strength in (0, 1):
        flags = ("--lora", f"{tmp_path / 'a:b.safetensors'}:{strength}", "--overwrite")
        assert generate(*flags, model="cogvideox-2b")[0] == 0
        with av.open(str(tmp_path / "clip.mp4")) as video:
            frames.append(next(video.decode()).to_ndarray().astype(int))
    assert np.abs(frames[0] - frames[1]).mean() > 0.5


def test_streaming_the_text_encoder_gives_the_same_clip(tiny):
    generator = Generator.load(replace(tiny("wan2.1-1.3b"), length=9, steps=2), "cpu")
    plain = generator.generate(PROMPT, generator.noise(0), SPEC).frames
    stream_text_encoder(generator.pipe, torch.device("cpu"))
    assert torch.equal(generator.generate(PROMPT, generator.noise(0), SPEC).frames, plain)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--image", "start.png"], "cannot start from an image"),
        (["--image", "spec.tsg"], "Cannot read the image"),
        (["--lora", "spec.tsg:0.5"], "Cannot read the LoRA"),
        (["--lora", "wide.safetensors"], "does not fit this model"),
        (["--lora", "deep.safetensors"], "has no layer blocks.9"),
        (["--lora-low-noise", "wide.safetensors"], "one transformer"),
        (["--early-check"], "needs --retry"),
        (["--retry", 0], "at least 1"),
        (["--retry", 2, "--early-check", 30], "share of the steps"),
        (["--retry", 2, "--pixel-rule", "--question", "Is it?"], "vision-language"),
        (["--seeds", 1, -1], "A seed is"),
    ],
)
def test_bad_options_are_refused_before_sampling(generate, more, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PICTURE.save("start.png")
    lora_file("wide.safetensors", "transformer.blocks.0.attn2.to_q", 64)
    lora_file("deep.safetensors", "transformer.blocks.9.attn2.to_q")
    status, data = generate(*more)
    assert status == 2 and re.search(message, data["error"]) and not list(Path().glob("*.mp4"))
