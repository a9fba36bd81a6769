import functools

import pytest


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives the preset of a tiny checkpoint by name, saved at first use."""
    from support.checkpoints import tiny_preset

    folder = tmp_path_factory.mktemp("checkpoints")
    return functools.cache(lambda name: tiny_preset(name, folder / name))


@pytest.fixture
def stock(tiny):
    """Gives a pipeline as diffusers' own loader makes it, and the arguments of a short call to it."""
    import diffusers
    import torch

    def load(name):
        preset = tiny(name)
        wan = preset.family == "wan"
        pipe = (diffusers.WanPipeline if wan else diffusers.CogVideoXPipeline).from_pretrained(
            preset.checkpoint
        )
        shift = {"flow_shift": preset.flow_shift} if wan else {}
        pipe.scheduler = getattr(diffusers, preset.scheduler).from_config(pipe.scheduler.config, **shift)
        pipe.set_progress_bar_config(disable=True)

        def call(prompt="a dog runs and a zebra sits", **changes):
            arguments = {"width": preset.width, "height": preset.height, "num_frames": 17}
            arguments |= {"num_inference_steps": 4, "guidance_scale": preset.cfg, "output_type": "latent"}
            arguments |= (
                {"guidance_scale_2": preset.cfg_low_noise} if wan else {"use_dynamic_cfg": preset.dynamic_cfg}
            )
            return pipe(prompt, generator=torch.Generator().manual_seed(1), **arguments | changes).frames

        return pipe, call

    return load
