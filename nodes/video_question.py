"""The nodes that ask about a whole clip, with Temporal Activation Injection."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from comfy_api.latest import io, ui

from ..tsg_core.checker.video_qa.files import find_videos, question_frames, read_frames
from ..tsg_core.checker.video_qa.injection import MAX_BETA, TOKENS, Injection, Tokens
from ..tsg_core.checker.video_qa.plot import draw_profile, save_plot
from ..tsg_core.checker.video_qa.profile import PROBE, Profile
from ..tsg_core.checker.vlm import VLM
from ..tsg_core.errors import TSGError
from ..tsg_core.media.clip import Clip
from ..tsg_core.models import DEFAULT_MODEL
from .host.checking.clips import as_tensor, clip_inputs, input_footage
from .host.checking.input_files import input_folder
from .host.checking.profiles import new_profile_file, profile_file, saved_profiles
from .host.notices import tell
from .host.progress import progress_bar
from .vlm import VLMSocket

ProfileSocket = io.Custom("TSG_PROFILE")


def injection_inputs() -> list[io.Input]:
    return [
        ProfileSocket.Input(
            "profile",
            optional=True,
            tooltip="From TSG Load Profile or TSG Estimate Profile. It turns the injection (TAI) on.",
        ),
        io.Float.Input(
            "beta",
            default=-1.0,
            min=-1.0,
            max=MAX_BETA,
            step=0.05,
            optional=True,
            advanced=True,
            tooltip="The strength of the injection. -1 takes the one published for the model, or else 0.3.",
        ),
    ]


def injection_of(profile: Profile | None, beta: float, tokens: Tokens = "first") -> Injection | None:
    return Injection.choose(profile, None if beta < 0 else beta, tokens)


def _stamp(files: Sequence[Path]) -> str:
    return repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def _profile_outputs() -> list[io.Output]:
    return [
        ProfileSocket.Output("profile", tooltip="For Video Question or Spec Checker, with the same model."),
        io.Image.Output("plot", tooltip="How far each layer tells a clip from its reversal."),
    ]


class VideoQuestion(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGVideoQuestion",
            display_name="Video Question",
            category="TSG",
            description="Asks about a whole clip: direction, order, whether something opened or closed.",
            search_aliases=["temporal activation injection", "TAI"],
            is_output_node=True,
            inputs=[
                VLMSocket.Input("vlm", tooltip="From TSG Load VLM."),
                io.String.Input(
                    "question",
                    multiline=True,
                    dynamic_prompts=False,
                    default="Does the door open or close?",
                    tooltip="It is asked as it stands, about 16 frames of the clip.",
                ),
                *clip_inputs(),
                *injection_inputs(),
                io.Combo.Input(
                    "inject",
                    options=list(TOKENS),
                    optional=True,
                    advanced=True,
                    tooltip="Whether to inject at the answer's first token or at every token.",
                ),
                io.Int.Input(
                    "max_tokens",
                    default=256,
                    min=1,
                    max=4096,
                    optional=True,
                    advanced=True,
                    tooltip="The longest answer.",
                ),
                io.Float.Input(
                    "fps",
                    default=0.0,
                    min=0.0,
                    max=1000.0,
                    optional=True,
                    advanced=True,
                    tooltip="The clip's frame rate. 0 takes the video's own, or 16 for images.",
                ),
            ],
            outputs=[io.String.Output("answer", tooltip="The model's reply.")],
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def execute(
        cls,
        vlm: VLM,
        question: str,
        video: Any = None,
        images: Any = None,
        profile: Profile | None = None,
        beta: float = -1.0,
        inject: Tokens = "first",
        max_tokens: int = 256,
        fps: float = 0.0,
    ) -> io.NodeOutput:
        from ..tsg_core.checker.video_qa.ask import ask

        injection = injection_of(profile, beta, inject)
        clip = question_frames(input_footage(video, images, fps, DEFAULT_MODEL.fps))
        reply = ask(vlm, clip, question, injection, max_tokens)
        tell(cls.hidden.unique_id, reply.answer)
        tell(cls.hidden.unique_id, reply.note)
        return io.NodeOutput(reply.answer, ui={"text": [reply.answer], "tsg_note": [reply.note]})


class EstimateProfile(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGEstimateProfile",
            display_name="TSG Estimate Profile",
            category="TSG",
            description="Finds the layer where a model best tells clips from their reversals, and saves it.",
            is_output_node=True,
            inputs=[
                VLMSocket.Input("vlm", tooltip="From TSG Load VLM."),
                io.String.Input(
                    "folder",
                    default="clips",
                    tooltip="A subfolder of input, with five or more clips in which things change.",
                ),
                io.String.Input(
                    "question", default=PROBE, optional=True, advanced=True, tooltip="Asked of every clip."
                ),
            ],
            outputs=_profile_outputs(),
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def fingerprint_inputs(cls, folder: str | None = None, **_: object) -> object:
        """Run again when the clips change."""
        try:
            return folder is not None and _stamp(find_videos([input_folder(folder)]))
        except TSGError:
            return None

    @classmethod
    def execute(cls, vlm: VLM, folder: str, question: str = PROBE) -> io.NodeOutput:
        from ..tsg_core.checker.video_qa.estimate import estimate_profile

        profile = estimate_profile(vlm, _with_progress(find_videos([input_folder(folder)])), question)
        file = new_profile_file(profile.model)
        profile.save(file)
        save_plot(profile, file.with_suffix(".png"))
        tell(
            cls.hidden.unique_id,
            f"{profile.summary()} Saved as {file.name}.",
            warn=not profile.has_later_layers,
        )
        plot = as_tensor([draw_profile(profile)])
        return io.NodeOutput(
            profile, plot, ui={**ui.PreviewImage(plot).as_dict(), "tsg_profile": [file.name]}
        )


def _with_progress(videos: Sequence[Path]) -> Iterator[Clip]:
    progress = progress_bar()
    for done, video in enumerate(videos):
        progress(done, len(videos))
        yield read_frames(video)


class LoadProfile(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGLoadProfile",
            display_name="TSG Load Profile",
            category="TSG",
            description="Loads a model's profile for Temporal Activation Injection.",
            inputs=[
                io.Combo.Input(
                    "name",
                    options=sorted(saved_profiles()),
                    tooltip="From models/tsg_profiles or output/tsg_profiles. See TSG Estimate Profile.",
                )
            ],
            outputs=_profile_outputs(),
        )

    @classmethod
    def validate_inputs(cls, name: str | None = None) -> bool | str:
        """ComfyUI's own message for a missing file would not say how to make one."""
        try:
            return name is None or bool(profile_file(str(name)))
        except TSGError as error:
            return str(error)

    @classmethod
    def fingerprint_inputs(cls, name: str | None = None) -> object:
        return _stamp([file for known, file in saved_profiles().items() if name in (known, None)])

    @classmethod
    def execute(cls, name: str) -> io.NodeOutput:
        profile = Profile.read(profile_file(name))
        return io.NodeOutput(profile, as_tensor([draw_profile(profile)]))


NODES = [VideoQuestion, EstimateProfile, LoadProfile]
