"""`tsg generate`: one steered video from one of the paper's five models, and its CFG twin on request."""

import argparse
from dataclasses import asdict, replace
from fractions import Fraction
from pathlib import Path

from ..errors import TSGError
from ..files import require_writable
from ..logic.spec import Spec
from ..pipelines.presets import DTYPES, OFFLOADS, PRESETS, Preset
from ..steering.presets import PAPER, STEERING_PRESETS, preset_help, steering_preset
from ..steering.settings import MODES, Settings
from .result import Result
from .spec_file import read_spec_text

_PRESET_FLAGS = (
    "checkpoint",
    "width",
    "height",
    "length",
    "steps",
    "cfg",
    "cfg_low_noise",
    "negative",
    "dtype",
)
_SETTING_FLAGS = (
    "rho",
    "eta",
    "n_tsg",
    "mode",
    "tau",
    "clip_min",
    "clip_max",
    "layers",
    "heads",
    "ramp",
    "cap",
)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model", "each value defaults to the model's")
    group.add_argument("--checkpoint", help="a hub id, or a folder in diffusers' layout")
    group.add_argument("--width", type=int)
    group.add_argument("--height", type=int)
    group.add_argument("--length", type=int, help="video frames")
    group.add_argument("--steps", type=int)
    group.add_argument("--cfg", type=float, help="the CFG scale; for wan2.2-a14b, the first expert's")
    group.add_argument("--cfg-low-noise", type=float, help="the second expert's CFG scale (wan2.2-a14b)")
    group.add_argument("--negative", help="the negative prompt")
    group.add_argument("--dtype", choices=DTYPES)
    group.add_argument("--device", help="such as cuda:0 or cpu (default: a GPU if there is one)")
    group.add_argument(
        "--offload",
        choices=OFFLOADS,
        default="none",
        help="keep idle parts (model) or idle layers (sequential) in main memory (default: %(default)s)",
    )


def _given(args: argparse.Namespace, names: tuple[str, ...]) -> dict[str, object]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def preset_from(name: str, args: argparse.Namespace) -> Preset:
    preset, given = PRESETS[name], _given(args, _PRESET_FLAGS)
    if "cfg_low_noise" in given and preset.cfg_low_noise is None:
        raise TSGError(f"{name} has one transformer, so --cfg-low-noise does not apply. Use --cfg.")
    return replace(preset, **given, sources=preset.sources | dict.fromkeys(given, "user"))  # type: ignore[arg-type]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", help="the prompt; it must hold the words of every concept")
    parser.add_argument("--spec", required=True, type=Path, metavar="SPEC_FILE")
    parser.add_argument("--model", choices=PRESETS, default="wan2.1-1.3b", help="default: %(default)s")
    parser.add_argument("--out", type=Path, default=Path("out/video.mp4"), help="default: %(default)s")
    parser.add_argument("--overwrite", action="store_true", help="replace videos that exist")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    parser.add_argument("--twin", action="store_true", help="also write NAME-cfg.mp4: same seed, no steering")
    add_model_arguments(parser)
    add_steering_arguments(parser)
    parser.set_defaults(offload="model")


def add_steering_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("steering", "each value defaults to the preset's")
    group.add_argument("--preset", choices=STEERING_PRESETS, default=PAPER, help=preset_help())
    group.add_argument("--rho", type=float, help="strength of TSG against CFG")
    group.add_argument("--eta", type=float, help="size of the attention bias")
    group.add_argument("--n-tsg", type=int, help="guided steps (default: 15, or the same share of --steps)")
    group.add_argument("--mode", choices=MODES, help="planned adds no pass, and guides half of the steps")
    group.add_argument("--tau", type=float, help="temperature of the calibration")
    group.add_argument("--clip-min", type=float, help="lowest bias")
    group.add_argument("--clip-max", type=float, help="highest bias")
    group.add_argument("--layers", help='such as "0-9, 20"')
    group.add_argument("--heads", help='such as "0-5"')
    group.add_argument("--ramp", type=float, help="planned mode: the seconds that a change takes")
    group.add_argument(
        "--cap", type=float, help="cfg+tsg: the largest scale of Eq. 1, as a multiple of CFG's"
    )


def settings_from(args: argparse.Namespace, preset: Preset) -> Settings:
    if args.mode == "planned":
        return Settings(**_given(args, _SETTING_FLAGS))  # type: ignore[arg-type]
    n_tsg = -(-preset.n_tsg * preset.steps // PRESETS[preset.name].steps)
    return replace(steering_preset(args.preset), **{"n_tsg": n_tsg} | _given(args, _SETTING_FLAGS))  # type: ignore[arg-type]


def _outputs(args: argparse.Namespace) -> dict[str, Path]:
    """Settled first: a path that fails after sampling would cost the whole run."""
    out: Path = args.out
    if out.suffix.lower() != ".mp4":
        raise TSGError(f"--out must name an .mp4 file, not {out}.")
    paths = {"tsg": out} | ({"cfg": out.with_stem(f"{out.stem}-cfg")} if args.twin else {})
    for path in paths.values():
        if path.is_dir() or (path.exists() and not args.overwrite):
            raise TSGError(f"{path} exists. Choose another --out, or replace a video with --overwrite.")
    require_writable(out.parent)
    return paths


def _write_videos(
    args: argparse.Namespace, preset: Preset, spec: Spec, settings: Settings, paths: dict[str, Path]
) -> str:
    """Returns the summary of what was steered."""
    import torch

    from ..devices import choose_device
    from ..media.write import write_video
    from ..models.checkpoint import open_checkpoint
    from ..pipelines.generation import Generator
    from ..pipelines.loading import load_tokenizer
    from ..pipelines.prompts import bind_prompt

    device = choose_device(args.device)
    checkpoint = open_checkpoint(preset.checkpoint, preset.family)
    bind_prompt(spec, args.prompt, load_tokenizer(checkpoint), preset.family)  # before the weights load
    try:
        generator = Generator.load(replace(preset, checkpoint=str(checkpoint.folder)), device, args.offload)
        noise = generator.noise(args.seed)
        clip = generator.generate(args.prompt, noise, spec, settings, progress=True)
        write_video(paths["tsg"], clip.frames, clip.fps)
        if args.twin:
            write_video(paths["cfg"], generator.generate(args.prompt, noise, progress=True).frames, clip.fps)
    except torch.cuda.OutOfMemoryError as error:
        raise TSGError(
            f"{device} ran out of memory with --offload {args.offload}. "
            "Use --offload sequential, or a smaller --width, --height or --length."
        ) from error
    return clip.summary


def run(args: argparse.Namespace) -> Result:
    preset = preset_from(args.model, args)
    settings, spec = settings_from(args, preset), Spec.parse(read_spec_text(args.spec))
    spec.on_grid(
        frames=preset.latent_frames, seconds=Fraction(preset.length - 1, preset.fps)
    ).require_usable()
    paths = _outputs(args)
    summary = _write_videos(args, preset, spec, settings, paths)
    data = {
        "videos": {name: str(path) for name, path in paths.items()},
        "summary": summary,
        "seed": args.seed,
        "preset": asdict(preset),
        "settings": asdict(settings),
    }
    return Result("\n".join([summary, *(f"Wrote {path}" for path in paths.values())]), data)
