"""Measures the checker's ears on lines that Piper speaks at known times, over noise or music."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

import numpy as np

from tsg_core.checker.speech.listener import Listener
from tsg_core.checker.speech.verdict import Hearing, language_of, lines_due
from tsg_core.errors import require
from tsg_core.language.spec import Spec
from tsg_core.logic.clock import Clock
from tsg_core.media.sound import RATE, Samples, sound_of

SECONDS = 8
KINDS = ("on time", "early", "late", "other words", "missing")
BEDS = ("noise", "rumble", "music", "drums")
_VOICES = (
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "en/en_US/john/medium/en_US-john-medium",
    "en/en_GB/cori/high/en_GB-cori-high",
)
_SPEECH = 0.1  # its root mean square
_BELOW = (6, 15)  # decibels by which the bed is quieter

# Each line with another to say in its place, which is often much like it. They are model-written.
LINES = {
    "tuning": [
        ("Halt, who goes there?", "Hello, who lives there?"),
        ("Thank you.", "Think twice."),
        ("Open the door.", "Close the door."),
        ("We leave at dawn, so get some sleep.", "The soup is cold again, I am afraid."),
        ("Nearly.", "Never."),
        ("I never said that she took it.", "I always said that she took it."),
        ("Put the bag on the table.", "Put the bag under the table."),
        ("Is anybody home?", "Is everybody gone?"),
        ("The train leaves in five minutes.", "The train leaves in nine minutes."),
        ("Run!", "Wait!"),
        ("Welcome back, captain.", "Dinner is served, madam."),
        ("You have no idea what I have seen.", "My brother sells boats in the harbour."),
        ("Thanks for watching.", "Thanks for nothing."),
        ("Turn left at the old bridge.", "Turn right at the old bridge."),
        ("Good morning.", "Good evening."),
        ("Nobody moves until I say so.", "Everybody down on the floor right now."),
    ],
    "scored": [
        ("Leave the key in the car.", "Leave the cat in the car."),
        ("Where did you find this?", "When did you lose this?"),
        ("We have three days left.", "We have seven days left."),
        ("Stop!", "Look!"),
        ("Happy birthday, my dear.", "Mind the step, please."),
        ("I told you it would rain today.", "The museum is closed on Mondays."),
        ("See you tomorrow.", "See you never."),
        ("The north gate is open.", "The south gate is open."),
        ("Not again.", "Try again."),
        ("Hold on tight and do not look down.", "This is the best coffee in the city."),
    ],
}


@cache
def _voice(name: str) -> Any:
    download = require("huggingface_hub", "Fetching a voice").hf_hub_download
    files = (download("rhasspy/piper-voices", name + ending) for ending in (".onnx", ".onnx.json"))
    return require("piper", "Making speech", "piper-tts").PiperVoice.load(*files)


def _scaled(samples: Any, level: float) -> Samples:
    return np.asarray(samples * level / np.sqrt(np.mean(samples**2)), np.float32)


@cache
def spoken(words: str, voice: int = 0) -> Samples:
    """Without the silence around it. Piper's own randomness is off, so it is the same each time."""
    steady = require("piper", "Making speech", "piper-tts").SynthesisConfig(
        noise_scale=0.0, noise_w_scale=0.0
    )
    chunks = list(_voice(_VOICES[voice]).synthesize(words, steady))
    waveform = np.concatenate([chunk.audio_float_array for chunk in chunks])
    samples = np.concatenate(list(sound_of(waveform[None], chunks[0].sample_rate)()))
    loud = np.flatnonzero(np.abs(samples) > 0.03)
    return _scaled(samples[loud[0] : loud[-1]], _SPEECH)


def bed(kind: str, seconds: float, seed: int, decibels: float) -> Samples:
    rng, time = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    noise = rng.normal(size=len(time))
    if kind == "noise":
        samples = noise
    elif kind == "rumble":
        samples = np.convolve(noise, np.hanning(48), "same") * (1.2 + np.sin(2 * time))
    else:  # a plucked chord every half second
        roots = (
            110 * 2 ** (rng.choice([0, 3, 5, 7, 10, 12], int(2 * seconds) + 1) / 12)[(2 * time).astype(int)]
        )
        notes = (
            np.sin(2 * np.pi * roots * note * k * time) / k for note in (1, 1.5, 2.4) for k in range(1, 6)
        )
        samples = sum(notes, 0 * time) * np.exp(-4 * (time % 0.5))
        samples += 4 * noise * np.exp(-40 * (time % 0.25)) * (kind == "drums")
    return _scaled(samples, _SPEECH * 10 ** (-decibels / 20))


@dataclass(frozen=True)
class Case:
    line: str
    other: str
    kind: str
    seed: int


def cases(name: str, repeats: int) -> Iterator[Case]:
    rng = Random(name)
    for _ in range(repeats):
        yield from (Case(*pair, kind, rng.getrandbits(32)) for pair in LINES[name] for kind in KINDS)


def measure(case: Case, listener: Listener) -> dict[str, Any]:
    """A line is early or late by 0.7 to 2 s. On time, it has 0.1 to 0.5 s to spare on each side."""
    rng = Random(case.seed)
    under = rng.choice(BEDS)
    samples = bed(under, SECONDS, case.seed, rng.uniform(*_BELOW))
    speech = spoken(case.other if case.kind == "other words" else case.line, rng.randrange(len(_VOICES)))
    start, length = rng.uniform(2.1, 2.6), len(speech) / RATE
    lead, off = rng.uniform(0.1, 0.5), rng.uniform(0.7, 2)
    end = start + lead + length + rng.uniform(0.1, 0.5)
    at = {"early": start - off, "late": end + off - length}.get(case.kind, start + lead)
    if case.kind != "missing":
        samples[round(at * RATE) :][: len(speech)] += speech
    (due,) = lines_due(Spec.parse(f'{start:.2f}-{end:.2f}s: She says "{case.line}"'), Clock.of(33, SECONDS))
    found = Hearing(listener, sound_of(samples[None], RATE), SECONDS, language_of([due])).judge(due, 0)
    is_timing = found.words.endswith(("early.", "late."))
    for_its_reason = (
        found.words.endswith(f"{case.kind}.") if case.kind in ("early", "late") else not is_timing
    )
    wanted = "satisfied" if case.kind == "on time" else "not satisfied"
    return {
        "kind": case.kind,
        "line": case.line,
        "bed": under,
        "outcome": found.outcome,
        "words": found.words,
        "right": found.outcome == wanted,
        "right_reason": found.outcome == wanted and for_its_reason,
        "spoken": [at, at + length],
        "found": found.found,
    }
