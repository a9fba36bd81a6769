"""A whole graph on a tiny distilled model, in API format."""

from typing import Any

from .nodes import family_named

Graph = dict[str, dict[str, Any]]
CHECKING = {"spec": ["spec", 0], "labeller": ["rule", 0], "frames": 0, "unclear": "cannot-tell"}


def node(class_type: str, **inputs: Any) -> dict[str, Any]:
    return {"class_type": class_type, "inputs": inputs}


def student_graph(
    family: str, prompt: str, text: str, seed: int, from_image: bool = False, recipe: str = "template"
) -> Graph:
    """It ends in `decode`, and has a `seed`, a `spec` and the pixel `rule` for what follows."""
    own = family_named(family)
    graph = {
        "load": node("StudentLoader", family=family, recipe=recipe),
        "seed": node("PrimitiveInt", value=seed),
        "rule": node("TSGPixelLabeller"),
        "spec": node("TSGTemporalSpec", text=text, prompt=prompt, **own.TIMING),
        "encode": node("TSGTextEncode", clip=["load", 1], prompt=["spec", 3], spec=["spec", 0]),
        "inputs": node(
            "StudentInputs", family=family, prompt=["encode", 0], spec=["spec", 0], from_image=from_image
        ),
        "patch": node("TSGModelPatch", model=["load", 0], rho=1.0, eta=1.0, n_tsg=-1, mode="planned"),
        "guider": node("BasicGuider", model=["patch", 0], conditioning=["inputs", 0]),
        "noise": node("RandomNoise", noise_seed=["seed", 0]),
        "sampler": node("KSamplerSelect", sampler_name=own.RECIPES[recipe].sampler),
    }
    latent, shared = ["inputs", 1], {name: [name, 0] for name in ("noise", "guider", "sampler")}
    for number, sigmas in enumerate(own.RECIPES[recipe].stages):
        graph[f"sigmas {number}"] = node("ManualSigmas", sigmas=", ".join(f"{x:.6f}" for x in sigmas))
        graph[f"stage {number}"] = node(
            "SamplerCustomAdvanced", **shared, sigmas=[f"sigmas {number}", 0], latent_image=latent
        )
        latent = [f"stage {number}", 0]
    return graph | {"decode": node("VAEDecode", samples=latent, vae=["load", 2])}
