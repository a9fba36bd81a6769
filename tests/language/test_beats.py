"""The prompt reader. The prompts here are model-written, and stand for their kinds."""

import random

import pytest

from tsg_core.language.beats.layouts import LAYOUTS
from tsg_core.language.beats.reader import read_prompt
from tsg_core.language.limits import MAX_CHARACTERS


def beats(prompt, seconds=5):
    read = read_prompt(prompt)
    assert read.error is None

    def time(bound):
        return float(bound.value * (1 if bound.in_seconds else seconds))

    return [
        (time(beat.interval.low), time(beat.interval.high), beat.text.rstrip(".。")) for beat in read.beats
    ]


TWO = [(0, 2, "a boy runs"), (2, 5, "he jumps")]
HALVES = [(0, 2.5, "a boy runs"), (2.5, 5, "he jumps")]
H3 = (
    "For the target video, at 0.00 seconds, <Picture 1> (from [Shot 1]) is the start.\n\n"
    "integrated_multimodal_description: [Shot 1] a boy runs. [Shot 2] At 00:02.000, he jumps.\n\n"
    "overall_soundscape: Steps, which stop in [Shot 2] at 00:02.\n\nnon_diegetic_music: N/A"
)
TIMED = [
    *(layout.example for layout in LAYOUTS[:-2]),
    "0-2s a boy runs; 2-5s he jumps",
    "0-2s: a boy runs, 2-5s: he jumps",
    "A park. From 0 to 2 seconds, a boy runs. From 2 to 5 seconds, he jumps.",
    "0-2秒：a boy runs。2-5秒：he jumps。",
    "第0-2秒，a boy runs；第2-5秒，he jumps",
    "【０〜２秒】a boy runs\n【２〜５秒】he jumps",
    "0초~2초: a boy runs\n2초~5초: he jumps",
    "De 0 a 2 segundos: a boy runs\nDe 2 a 5 segundos: he jumps",
    "Von 0,0 bis 2,0 Sekunden: a boy runs\nVon 2,0 bis 5,0 Sekunden: he jumps",
    "0–2 с: a boy runs\n2–5 с: he jumps",
    "**Scene one (0–2 s):** a boy runs\n\n**Scene two (2–5 s):** he jumps\n\n**Style:** grainy",
    "[00:00-00:02] Shot 1: a boy runs\n[00:02-00:05] Shot 2: he jumps\nAudio: wind",
    "SHOT ONE (0-2s), a boy runs. SHOT TWO (2-5s), he jumps. Sound: wind.",
    "Onyesho 1 (0-2s): a boy runs\nOnyesho 2 (2-5s): he jumps",
    "镜头1（0-2秒）：a boy runs。镜头2（2-5秒）：he jumps。音效：风声",
    "镜头1：00:00-00:02 a boy runs\n镜头2：00:02-00:05 he jumps",
    "第一幕 0-2秒 a boy runs\n第二幕 2-5秒 he jumps",
    "Shot 1 - 0-2s: a boy runs\nShot 2 - 2-5s: he jumps",
    "### 🎬 Shot 1 | 0:00–0:02\na boy runs\n\n### 🎬 Shot 2 | 0:02–0:05\nhe jumps\n\n### Notes\nNo text.",
    "Shot 1\nTime: 0-2s\na boy runs\n\nShot 2\nTime: 2-5s\nhe jumps",
    "Intro (0-2s): a boy runs\nThe big finish (2-5s): he jumps",
    "Timeline (0-5s):\n0-2s: a boy runs\n2-5s: he jumps",
    "Shot 1:\n0-2s: a boy runs\n2-5s: he jumps",
    "- 0-2s: a boy runs\n- 2s-end: he jumps",
    "1. **0-2s** a boy runs\n2. **2s+** he jumps",
    "* [0-2] a boy runs\n* [2-5] he jumps",
    "Seconds 0-2: a boy runs\nSeconds 2-5: he jumps",
    "0-40%: a boy runs\n40-100%: he jumps",
    "0-2000ms: a boy runs\n2000-5000ms: he jumps",
    '"[0-2s] a boy runs"\n\n"[2-5s] he jumps"',
    "(at 0 seconds: a boy runs) (at 2 seconds: he jumps) Soft light.",
    "[00:00] a boy runs\n[00:02.0] he jumps",
    "0:00 — a boy runs\n0:02 — he jumps",
    "0s: a boy runs\n2s: he jumps",
    "0-2s: a boy runs\nAt 2s: he jumps",
    "At 0 seconds, a boy runs. At 2 seconds, he jumps.",
    "Shot 1 (2s): a boy runs\nShot 2 (3s): he jumps",
    "Shot 1 (0s): a boy runs\nShot 2 (2s): he jumps",
    "Shot 1 (0-2s): a boy runs\nFinal shot: he jumps",
    "- a boy runs (0-2s)\n- he jumps (2-5s)\n\nSoft light.",
    "A park. a boy runs [0-2s]. he jumps [2-5s].",
    "a boy runs [40] | he jumps [60]",
    "| # | Start | End | Action |\n|---|---|---|---|\n| 1 | 0 | 2 | a boy runs |\n| 2 | 2 | 5 | he jumps |",
    "Action | Time\n--- | ---\na boy runs | 0-2s\nhe jumps | 2-5s",
    '{"shots": [{"start": 0, "end": 2, "do": "a boy runs"}, {"start": 2, "end": 5, "do": "he jumps"}]}',
    '["id": 1, "action": "a boy runs", "timestamp": "00:00-00:02", "id": 2, "action": "he jumps", '
    '"timestamp": "00:02-00:05"]',
    '[{"time": [0, 2], "text": "a boy runs"}, {"time": [2, 5], "text": "he jumps"}]',
    '[{"prompt": "a boy runs", "duration": 2}, {"prompt": "he jumps", "duration": 3}]',
    '{"timeline": {"0-2s": "a boy runs", "2-5s": "he jumps"}, "style": "grainy"}',
    '{"steps": ["a boy runs (0-2s)", "he jumps (2-5s)"], "look": "grainy"}',
    "1\n00:00:00,000 --> 00:00:02,000\na boy runs\n\n2\n00:00:02,000 --> 00:00:05,000\nhe jumps\n",
    "WEBVTT\n\n00:00.000 --> 00:02.000\na boy runs\n\n00:02.000 --> 00:05.000\nhe jumps",
    H3,
    "| Shot | Duration | Action |\n|---|---|---|\n| 1 | 2s | a boy runs |\n| 2 | 3s | he jumps |",
    "| Shot | Time | Action |\n|---|---|---|\n| 1 | 0s | a boy runs |\n| 2 | 2s | he jumps |",
    "В 0–2 секунды a boy runs. В 2–5 секунд he jumps.",
    '{"camera":"Low. From 00:00 to 00:02, a boy runs. From 00:02 to 00:05, he jumps.","subject":"a boy"}',
    "[Shot 1] a boy runs. [Shot 2] At 02.000, he jumps.",
    "The timeline 0–2 seconds｜a boy runs. 2–5 seconds｜he jumps.",
    "retention_analysis:\n<Subject 1> (in [Shot 1], [Shot 2]): kept\n\ndetailed_description:\nLive action.\n"
    "[Shot 1] a boy runs.\n[Shot 2] At 00:02.000, he jumps.\n\noverall_soundscape:\nWind.",
]
IN_ORDER = [
    *(layout.example for layout in LAYOUTS[-2:]),
    "Comic style.\nCUT 1: a boy runs\nCUT 2: he jumps\n\nLoud drums all through Cut 2.",
    "Scene I: a boy runs. Scene II: he jumps.",
    "First shot: a boy runs. Second shot: he jumps.",
    "Szene 1 – a boy runs\nSzene 2 – he jumps",
    "シーン１：a boy runs\nシーン２：he jumps",
    "المشهد ١: a boy runs\nالمشهد ٢: he jumps",
    "Character 1: a boy\nCharacter 2: a dog\nCharacter 3: a cat\nShot 1: a boy runs\nShot 2: he jumps",
    "a boy runs\n|\nhe jumps",
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("prompt", TIMED)
def test_each_timed_layout_gives_its_beats(prompt, line_end):
    prompt = prompt.replace("\n", line_end)
    assert beats(prompt) == TWO
    assert not [warning for warning in read_prompt(prompt).warnings if "Timeline" not in prompt]


@pytest.mark.parametrize("prompt", IN_ORDER)
def test_beats_with_no_times_take_equal_shares(prompt):
    assert (beats(prompt), read_prompt(prompt).timing) == (HALVES, "order")


def test_a_heading_s_lines_are_its_beat_and_a_closing_label_that_the_others_lack_is_shared():
    prompt = "[0-2s] Chase.\nCamera: low.\n\n[2-5s] Leap.\nCamera: high.\nAudio: wind.\n\nNo text."
    assert beats(prompt) == [(0, 2, "Chase. Camera: low"), (2, 5, "Leap. Camera: high")]


def test_a_shot_s_length_may_follow_its_words():
    assert [beat[:2] for beat in beats("Shot 1: he runs (2s)\nShot 2: he rests, 3 seconds.")] == [
        (0, 2),
        (2, 5),
    ]


def test_one_beat_is_enough_where_its_marker_is_plain():
    assert beats("A park.\n2-4s: he jumps") == [(2, 4, "he jumps")]
    assert beats("integrated_multimodal_description: [Shot 1] He runs.\noverall_soundscape: Wind.") == [
        (0, 5, "He runs")
    ]


def test_beats_may_overlap_or_stand_out_of_order():
    assert beats("2-5s: he jumps\n0-2s: a boy runs") == TWO[::-1]
    assert beats("0-2s: a boy runs\n2-5s: he jumps\n0-5s: rain") == [*TWO, (0, 5, "rain")]


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "A boy runs, then he jumps, and at last he rests.",
        "1950s diner, 16:9, a 5-second clip, kids aged 8-10, 24-70mm, a score of 2-1.",
        "1920s: a flapper dances.\n1950s: a diner.",
        "60s: beehives.\n70s: flares.\n80s: neon.",
        "A woman (20s-30s), a man (30s-40s).",
        "9:16 portrait. At 7:30, she wakes. At 8:00, she leaves.",
        "Duration: 5-8 seconds\nA boy runs, and pauses for 2-3 seconds.",
        "A woman walks in the rain | cinematic | 8k",
        "Duration: 15 seconds | Aspect ratio: 16:9 | Style: fashion",
        "A {red|green|blue} car drives by.",
        "Image 1: a boy.\nImage 2: a park.\nThe boy of Image 1 runs.",
        "Speaker 1: Hello.\nSpeaker 2: Hi.",
        "1. Keep his face.\n2. No text.",
        '{"subject": "a boy", "duration": "5s", "camera": {"lens": "24-70mm"}}',
        "A guard says: <d>[English] Shot 1: stop. Shot 2: go.</d>",
    ],
)
def test_an_untimed_prompt_gains_no_beat_and_no_warning(prompt):
    assert (beats(prompt), read_prompt(prompt).warnings) == ([], ())


@pytest.mark.parametrize(
    ("prompt", "count", "words"),
    [
        ("A boy runs from 0 to 2 seconds and jumps.", 0, "“from 0 to 2 seconds” looks like a time"),
        ("A dog sits. At 2 seconds, a cat walks in.", 0, "hold for the whole clip"),
        ("0-3s: he runs, and at 2s he trips\n3-5s: he rests", 2, "with the beat around them"),
        ("0-3s: he runs\nLine (1-2s): hello\n3-5s: he rests", 2, "“1-2s”"),
        ("0-2s: he runs\n2-5s: he rests\nAudio:\n0-3s: wind\n3-5s: rain", 2, "“0-3s”"),
        ("0-2s: he runs\n2-5s: he rests\n\nAudio: 0-2s wind, 2-5s drums", 2, "“0-2s”"),
        ("First 2 seconds: he runs. Next 3 seconds: he rests.", 0, "“2 seconds”"),
        ("0-2s: he runs\n2-5s: he rests\nFinal 2 seconds: black", 2, "“2 seconds”"),
        ("start,end,action\n0,2,he runs", 0, "starts and ends are not read"),
        ("Onyesho 1: he runs\nOnyesho 2: he rests", 0, "may be a shot"),
        ("[1s] he runs\n[3s] he rests", 2, "read as starts"),
    ],
)
def test_what_looks_timed_and_was_not_read_gets_a_warning(prompt, count, words):
    read = read_prompt(prompt)
    assert len(read.beats) == count
    assert words in read.warnings[0].message


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("Clip A\n0-2s: he runs\n2-5s: he jumps\nClip B\n0-3s: she sits\n3-5s: she reads", "two timelines"),
        ("Shot 1: he runs\nShot 2: he jumps\n\nShot 1: she sits\nShot 2: she reads", "two timelines"),
        ("Act: [0-1s] he runs; [1-5s] he jumps\nAct: [0-2s] she sits; [2-5s] she reads", "two timelines"),
        ("At 0s: he runs\nAt 2s: he jumps\nAt 0s: she sits", "two timelines"),
        ("[Shot 1] he runs [Shot 2] At 00:02, he jumps [Shot 3] he rests", "has no time"),
        ("he runs [0-40] | he jumps", "has no time"),
        ("\n".join(f"{n}-{n + 1}s: step" for n in range(65)), "the limit is 64"),
        ("a" * (MAX_CHARACTERS + 1), "the limit is 20,000"),
    ],
)
def test_a_prompt_that_cannot_be_read_names_the_cause(prompt, words):
    assert words in read_prompt(prompt).error.message


def test_any_mixture_of_markers_gives_beats_that_lie_apart_in_the_prompt():
    pieces = [piece for prompt in TIMED + IN_ORDER for piece in prompt.replace("\n", " \n ").split(" ")]
    generator = random.Random(0)
    for _ in range(2000):
        prompt = generator.choice([" ", ""]).join(generator.choices(pieces, k=generator.randint(1, 30)))
        reached = 0
        for beat in read_prompt(prompt).beats:
            assert reached <= beat.span.start < beat.span.end <= len(prompt), prompt
            assert beat.text == " ".join(prompt[slice(*beat.span)].split())
            reached = beat.span.end
