"""Time KSampler with and without TSG inside ComfyUI, on Wan 2.1 1.3B's architecture with random weights.

    python tools/time_in_comfyui.py [--length 33] [--steps 10] [--rounds 3]

It needs a CUDA card and a ComfyUI checkout, found as the tests find it.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.comfy_checkout import find_checkout
from support.comfy_graphs import Rig
from support.comfy_models import TEXT_WIDTH
from support.comfy_process import InProcess


def random_wan(layers: int, dtype: torch.dtype) -> Any:
    from comfy import model_management, model_patcher, supported_models

    sizes = {"dim": 1536, "ffn_dim": 8960, "num_heads": 12, "num_layers": layers, "text_dim": TEXT_WIDTH}
    config = supported_models.WAN21_T2V({"image_model": "wan2.1", "model_type": "t2v", **sizes})
    config.set_inference_dtype(dtype, None)
    device = model_management.get_torch_device()
    model = config.get_model({}, device=device)
    model.diffusion_model.to_empty(device=device)
    for name, weight in model.diffusion_model.named_parameters():
        weight.normal_(1.0 if "norm" in name and name.endswith("weight") else 0.0, 0.02)
    return model_patcher.ModelPatcher(model, device, device)


def measure(rig: Rig, model: Any, inputs: dict[str, Any]) -> tuple[float, int]:
    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    assert rig.sample(model, **inputs).isfinite().all()
    return time.perf_counter() - start, torch.cuda.max_memory_allocated()


def compare(rig: Rig, model: Any, length: int, steps: int, rounds: int) -> None:
    latent = rig.comfy.one("EmptyHunyuanLatentVideo", width=832, height=480, length=length, batch_size=1)
    inputs = {"positive": rig.encode(length=length), "latent_image": latent}
    variants = {
        "cfg": model,
        "cfg+tsg": rig.patch(model),
        "direct": rig.patch(model, mode="direct"),
        "cfg+tsg, later half": rig.patch(model, layers=f"{len(model.model.diffusion_model.blocks) // 2}-"),
    }
    measure(rig, variants["cfg+tsg"], inputs | {"steps": 2})  # Compiles the kernels.
    results: dict[str, list[tuple[float, int]]] = {name: [] for name in variants}
    for number in range(1, rounds + 1):
        print(f"Best of {number}:")
        for name, variant in variants.items():
            results[name].append(measure(rig, variant, inputs | {"steps": steps}))
            (seconds, peak), (plain_seconds, plain_peak) = min(results[name]), min(results["cfg"])
            print(
                f"  {name:20} {seconds:6.2f} s ({seconds / plain_seconds:.3f}x)"
                f"  {peak / 2**30:5.2f} GiB ({peak / plain_peak:.3f}x)",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in (("length", 33), ("steps", 10), ("rounds", 3)):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    if (checkout := find_checkout()) is None or not torch.cuda.is_available():
        raise SystemExit("This needs a CUDA card, and a ComfyUI checkout in COMFYUI_PATH.")
    with tempfile.TemporaryDirectory() as base:
        rig = Rig(InProcess(checkout, Path(base), cpu=False))
        print(torch.cuda.get_device_name(), "torch", torch.__version__, "fp16")
        compare(rig, random_wan(30, torch.float16), **vars(arguments))


if __name__ == "__main__":
    main()
