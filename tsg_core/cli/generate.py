"""`tsg generate`: steered videos from one of the paper's five models, retried until the spec holds."""

from __future__ import annotations

import argparse
import itertools
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..checker.retry import SEED_STEP, SEEDS, Judge, Look, Search, attempts_to_dict, early_step
from ..errors import TSGError
from ..files import require_writable
from ..language.insertion import prompt_with_sentences
from ..language.spec import NO_LINES, Spec
from ..models import TimedSpec
from ..pipelines.presets import DTYPES, IMAGE_CHECKPOINTS, OFFLOADS, PRESETS, Preset
from ..steering.presets import PAPER, STEERING_PRESETS, preset_help, steering_preset, unused_preset
from ..steering.settings import MODES, Settings
from .generate_retry import add_retry_arguments, judge_from, leaders
from .result import Result
from .spec_file import read_spec_text

if TYPE_CHECKING:
    from PIL import Image
    from torch import Tensor

    from ..pipelines.generation import Generator
    from ..pipelines.loras import Lora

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
        help="keep idle parts (model), idle layers (sequential) or only the text encoder's (text) in main "
        "memory (default: %(default)s)",
    )


def _given(args: argparse.Namespace, names: tuple[str, ...]) -> dict[str, object]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def preset_from(name: str, args: argparse.Namespace) -> Preset:
    preset, given = PRESETS[name], _given(args, _PRESET_FLAGS)
    if "cfg_low_noise" in given and preset.cfg_low_noise is None:
        raise TSGError(f"{name} has one transformer, so --cfg-low-noise does not apply. Use --cfg.")
    return replace(preset, **given, sources=preset.sources | dict.fromkeys(given, "user"))  # type: ignore[arg-type]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "prompt", nargs="?", default="", help="it must hold the words of every concept but timed sentences"
    )
    parser.add_argument(
        "--spec", type=Path, metavar="SPEC_FILE", help="not needed if the prompt has shots or times"
    )
    parser.add_argument("--model", choices=PRESETS, default="wan2.1-1.3b", help="default: %(default)s")
    parser.add_argument("--out", type=Path, default=Path("out/video.mp4"), help="default: %(default)s")
    parser.add_argument("--overwrite", action="store_true", help="replace videos that exist")
    seeds = parser.add_mutually_exclusive_group()
    seeds.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    seeds.add_argument("--seeds", type=int, nargs="+", metavar="SEED", help="write NAME-SEED.mp4 for each")
    parser.add_argument("--twin", action="store_true", help="also write NAME-cfg.mp4: same seed, no steering")
    parser.add_argument("--image", type=Path, metavar="FILE", help="the first frame, for Wan")
    lora: dict[str, Any] = {"action": "append", "default": [], "metavar": "FILE[:STRENGTH]"}
    parser.add_argument("--lora", **lora, help="may be repeated; for wan2.2-a14b, the first expert's")
    parser.add_argument("--lora-low-noise", **lora, help="the second expert's (wan2.2-a14b)")
    add_model_arguments(parser)
    add_steering_arguments(parser)
    add_retry_arguments(parser)
    parser.set_defaults(offload="model")


def add_steering_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("steering", "each value defaults to the preset's")
    group.add_argument("--preset", choices=STEERING_PRESETS, default=PAPER, help=preset_help())
    group.add_argument("--rho", type=float, help="strength of TSG against CFG")
    group.add_argument("--eta", type=float, help="size of the attention bias")
    group.add_argument("--n-tsg", type=int, help="guided steps (default: 15, or the same share of --steps)")
    group.add_argument("--mode", choices=MODES, help="planned adds no pass, and guides every step")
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
        settings = Settings(**_given(args, _SETTING_FLAGS))  # type: ignore[arg-type]
        if warning := unused_preset(settings, args.preset):
            print(f"tsg: {warning}", file=sys.stderr)
        return settings
    n_tsg = -(-preset.n_tsg * preset.steps // PRESETS[preset.name].steps)
    return replace(steering_preset(args.preset), **{"n_tsg": n_tsg} | _given(args, _SETTING_FLAGS))  # type: ignore[arg-type]


def _outputs(args: argparse.Namespace) -> dict[int, dict[str, Path]]:
    """By first seed. They are settled first: a path that fails after sampling would cost the whole run."""
    out: Path = args.out
    if out.suffix.lower() != ".mp4":
        raise TSGError(f"--out must name an .mp4 file, not {out}.")
    outputs = {}
    for seed in args.seeds or [args.seed]:
        if not 0 <= seed < SEEDS:
            raise TSGError(f"A seed is a whole number from 0 to 2^64 - 1, not {seed}.")
        own = out.with_stem(f"{out.stem}-{seed}") if args.seeds else out
        outputs[seed] = {"tsg": own} | ({"cfg": own.with_stem(f"{own.stem}-cfg")} if args.twin else {})
        for path in outputs[seed].values():
            if path.is_dir() or (path.exists() and not args.overwrite):
                raise TSGError(f"{path} exists. Choose another --out, or replace a video with --overwrite.")
    require_writable(out.parent)
    return outputs


def _loras(args: argparse.Namespace, preset: Preset) -> Iterator[Lora]:
    from ..pipelines.loras import Lora

    if args.lora_low_noise and preset.cfg_low_noise is None:
        raise TSGError(f"{preset.name} has one transformer, so --lora-low-noise does not apply. Use --lora.")
    for low_noise, texts in ((False, args.lora), (True, args.lora_low_noise)):
        for text in texts:
            split = re.fullmatch(r"(.+):\s*([-+]?\d*[.,]?\d+)", text)
            name, strength = split.groups() if split else (text, "1")
            yield Lora(Path(name).expanduser(), float(strength.replace(",", ".")), low_noise)


def _with_image(args: argparse.Namespace, preset: Preset) -> tuple[Preset, Image.Image | None]:
    if args.image is None:
        return preset, None
    from ..pipelines.start_image import fit, read_image, size_like

    image, changes = read_image(args.image.expanduser()), {}
    if args.checkpoint is None and preset.name in IMAGE_CHECKPOINTS:
        changes["checkpoint"] = IMAGE_CHECKPOINTS[preset.name]
    if args.width is None and args.height is None:
        changes |= dict(zip(("width", "height"), size_like(image, preset), strict=True))  # type: ignore[arg-type]
    preset = replace(preset, **changes, sources=preset.sources | dict.fromkeys(changes, "image"))  # type: ignore[arg-type]
    return preset, fit(image, preset)


def _load(args: argparse.Namespace, preset: Preset, spec: Spec, image: Image.Image | None) -> Generator:
    from ..devices import choose_device
    from ..models.checkpoint import open_checkpoint
    from ..pipelines.generation import Generator
    from ..pipelines.loading import load_tokenizer
    from ..pipelines.prompts import bind_prompt

    device, loras = choose_device(args.device), list(_loras(args, preset))
    checkpoint = open_checkpoint(preset.checkpoint, preset.family, from_image=image is not None)
    bind_prompt(spec, args.prompt, load_tokenizer(checkpoint), preset.family)  # before the weights load
    return Generator.load(
        replace(preset, checkpoint=str(checkpoint.folder)), device, args.offload, image, loras
    )


@dataclass
class _Job:
    args: argparse.Namespace
    generator: Generator
    spec: Spec
    settings: Settings
    judge: Judge | None
    used: set[int]  # the seeds that a retry must pass over
    summaries: dict[int, str] = field(default_factory=dict)

    @property
    def _encoded(self) -> str:
        """The prompt with the spec's timed sentences, which steering adds by itself."""
        return prompt_with_sentences(self.spec, self.args.prompt)

    def make(self, first: int, paths: dict[str, Path]) -> dict[str, Any]:
        """One video and its twin, and what --json says of them."""
        if self.judge is None:
            self._write(paths["tsg"], self._sample(first), first)
            result: dict[str, Any] = {"seed": first}
        else:
            result = self._search(Search(self.judge, self.args.retry), first, paths["tsg"])
        seed = result["seed"]
        if "cfg" in paths:
            twin = self.generator.generate(self._encoded, self.generator.noise(seed), progress=True)
            self._write(paths["cfg"], twin.frames, seed, steered=False)
        return {
            "videos": {name: str(path) for name, path in paths.items()},
            "summary": self.summaries[seed],
            **result,
        }

    def _search(self, search: Search[Tensor], first: int, path: Path) -> dict[str, Any]:
        """The best clip so far is always on disk, so Ctrl+C loses only the seed in progress."""
        written = None
        for kept in leaders(search, self._seeds_from(first), self._sample, self.args.offload != "none"):
            if kept.seed != written and kept.seed is not None:
                self._write(path, kept.video, written := kept.seed)
        note = f"Kept seed {written} after {search.seeds} of {search.budget} attempts."
        return {
            "seed": written,
            "verdict": f"{note} {kept.report.summary()}",
            **attempts_to_dict(search.attempts),
        }

    def _seeds_from(self, first: int) -> Iterator[int]:
        yield first
        for seed in (number % SEEDS for number in itertools.count(first, SEED_STEP)):
            if seed not in self.used:
                self.used.add(seed)
                yield seed

    def _sample(self, seed: int, look: Look[Tensor] | None = None) -> Tensor:
        generator, steps = self.generator, self.generator.preset.steps
        after = early_step(self.args.early_check or 0, steps)
        preview = (after, look) if look and 0 < after < steps else None
        clip = generator.generate(
            self.args.prompt, generator.noise(seed), self.spec, self.settings, progress=True, preview=preview
        )
        self.summaries[seed] = clip.summary
        return clip.frames

    def _write(self, path: Path, frames: Tensor, seed: int, steered: bool = True) -> None:
        from ..media.write import write_video

        recipe = {"seed": seed, "model": self.args.model, "prompt": self._encoded}
        recipe |= (
            {"spec": self.spec.text, "settings": asdict(self.settings)}
            if steered and self.settings.active
            else {}
        )
        write_video(
            path, frames, self.generator.preset.fps, {"comment": json.dumps({"version": 1, **recipe})}
        )


def run(args: argparse.Namespace) -> Result:
    preset, image = _with_image(args, preset_from(args.model, args))
    settings = settings_from(args, preset)
    spec = (Spec.parse(read_spec_text(args.spec)) if args.spec else NO_LINES).with_prompt(args.prompt)
    timed = TimedSpec(spec, preset.length, preset.fps, preset.model)
    grid = timed.grid()
    grid.require_usable()
    for warning in grid.warnings():
        print(f"tsg: {warning}", file=sys.stderr)
    outputs, judge = _outputs(args), judge_from(args, timed)
    import torch

    try:
        job = _Job(args, _load(args, preset, spec, image), spec, settings, judge, set(outputs))
        clips = [job.make(seed, paths) for seed, paths in outputs.items()]
    except torch.cuda.OutOfMemoryError as error:
        raise TSGError(
            f"The card ran out of memory with --offload {args.offload}. "
            "Use --offload sequential, or a smaller --width, --height or --length."
        ) from error
    except KeyboardInterrupt:
        there = [str(path) for paths in outputs.values() for path in paths.values() if path.exists()]
        return Result(
            "\n".join(["Stopped.", *(f"Kept {path}" for path in there)]),
            {"stopped": True, "kept": there},
            130,
        )
    lines = [clips[0]["summary"]]
    for clip in clips:
        lines += [
            *filter(None, [clip.get("verdict")]),
            *(f"Wrote {path}" for path in clip["videos"].values()),
        ]
    data = {**clips[0], "clips": clips, "preset": asdict(preset), "settings": asdict(settings)}
    return Result("\n".join(lines), data, int(not all(clip.get("satisfied", True) for clip in clips)))
