"""The checker's ears, with a scripted listener. test_real_speech.py has a real one."""

import tracemalloc

import numpy as np
import pytest
from support.sound import write_clip

from tsg_core import Spec
from tsg_core.checker.check import check
from tsg_core.checker.label_file import FileLabeller
from tsg_core.checker.speech.listener import Word
from tsg_core.checker.speech.verdict import Hearing, lines_due
from tsg_core.language.dialogue import dialogue_in, is_only_speech
from tsg_core.logic.clock import Clock
from tsg_core.media.clip import footage_of
from tsg_core.media.read import open_footage
from tsg_core.media.sound import RATE, sound_of

LINE = 'The guard says "Halt, friend!"'


@pytest.mark.parametrize(
    ("sentence", "words", "speaker"),
    [
        (LINE, ["Halt, friend!"], "The guard"),
        ("A door opens. The baker (S1) says: <d>[English] Nearly.</d>", ["Nearly."], "The baker"),
        ("He turns and whispers softly, “It's late.”", ["It's late."], ""),
        ('"Run," she shouts.', ["Run,"], "she"),
        ("She asks 'Who is it?' and waits", ["Who is it?"], "She"),
        ('Dialogue: "Go" "Now"', ["Go", "Now"], ""),
        ("守卫喊道：“站住！”", ["站住！"], ""),
        ('A man in a red shirt says "Hi"', ["Hi"], ""),
        ('She looks at the screen and says "Oh no"', ["Oh no"], ""),
        ('He shouted, "Halt!"', ["Halt!"], "He"),
        ('A gate. Guard (softly): "Halt"', ["Halt"], "Guard"),
        ('a gate", "dialogue": "Halt", "camera": "low', ["Halt"], ""),
        ('a gate", "camera": "low", "light": "dim', [], None),
        ('A sign above the old wooden shop door says "OPEN"', [], None),
        ('A mug that says "Best Dad"', [], None),
        ('He holds a sign saying "STOP"', [], None),
        ('The chef adds "secret sauce"', [], None),
        ('Text overlay: "DAWN"', [], None),
        ('The title "DAWN" fades in', [], None),
        ('He says nothing. Neon spells "BAR"', [], None),
        ("The boy's dog barks at the girls' cat", [], None),
    ],
)
def test_which_words_are_spoken(sentence, words, speaker):
    found = dialogue_in(sentence)
    assert [each.words for each in found] == words
    assert (found[0].speaker if found else None) == speaker


def test_a_sentence_that_also_shows_something_is_not_only_speech():
    assert is_only_speech(LINE)
    for sentence in (
        f"A truck rolls up. {LINE}",
        'A dragon breathes fire, shouting "Halt"',
        "一只猫跳上桌子说：“你好”",
    ):
        assert not is_only_speech(sentence)


class Scripted:
    """Hears its script wherever the sound is loud: its words share out that time."""

    name = "scripted"

    def __init__(self, words=" Halt, friend.", doubt=20.0):
        self._words, self._doubt = words.split(), doubt

    def words(self, samples, language=""):
        loud = np.flatnonzero(np.abs(samples) > 0.2) / RATE
        if not len(loud):
            return []
        step = (loud[-1] - loud[0]) / len(self._words)
        return [
            Word(f" {w}", loud[0] + n * step, loud[0] + (n + 1) * step) for n, w in enumerate(self._words)
        ]

    def likelihoods(self, samples, texts, language=""):
        return [0.0, -self._doubt]


def tone(at, seconds=5, rate=RATE):
    time = np.arange(round(seconds * rate)) / rate
    return (0.5 * np.sin(2000 * time) * ((at <= time) & (time < at + 1)))[None].astype(np.float32)


def checked(sound, listener, text=f"2.5-4s: {LINE}", length=81):
    footage = footage_of(np.zeros((length, 2, 2, 3)), 16, sound=sound)
    spec = Spec.parse(text)
    wanted = spec.on_grid(length // 4 + 1, (length - 1) / 16).example()
    labels = str({name: "".join("01"[cell] for cell in row) for name, row in wanted.items()}).replace(
        '"', '\\"'
    )
    return check(footage, spec, FileLabeller(labels.replace("'", '"')), listener=listener)


@pytest.mark.parametrize(
    ("at", "listener", "outcome", "words"),
    [
        (2.7, Scripted(), "satisfied", "“Halt, friend!” is heard from 2.7 s to 3.7 s."),
        (0.2, Scripted(), "not satisfied", "The guard speaks at 0.2 s, 2.3 s early."),
        (3.8, Scripted(), "not satisfied", "The guard speaks until 4.8 s, 0.8 s late."),
        (9, Scripted(), "not satisfied", "“Halt, friend!” is never heard."),
        (
            2.7,
            Scripted("Good day"),
            "not satisfied",
            "“Good day” is heard at 2.7 s, in place of “Halt, friend!”.",
        ),
        (2.7, Scripted("Holt friend", 1), "satisfied", "“Halt, friend!” is heard from"),
        (2.7, Scripted("Hello friend", 5), "cannot tell", "“Hello friend” is heard at 2.7 s, which may be"),
        (2.7, Scripted("Hello friend", 9), "not satisfied", "“Hello friend” is heard at 2.7 s, in place of"),
    ],
)
def test_a_line_must_be_heard_in_its_span(at, listener, outcome, words):
    report = checked(sound_of(tone(at), RATE), listener)
    assert (report.outcome, report.sound_and_cuts[0].words[: len(words)]) == (outcome, words)
    assert len(report.to_dict()["heard"]) == 2 * (at < 5)


def findings(prompt, words):
    hearing = Hearing(Scripted(words), sound_of(tone(1), RATE), 5, "")
    return [hearing.judge(due, 0) for due in lines_due(Spec.parse("", prompt), Clock.of(21, 5))]


@pytest.mark.parametrize(
    ("prompt", "words", "met"),
    [
        ('Scene 1: Al says "Hello"\nScene 2: Bo says "Goodbye"', "Hello Goodbye", [True, True]),
        ('Scene 1: Al says "Hello"\nScene 2: Bo says "Goodbye"', "Goodbye Hello", [True, False]),
        ('0-5s: Al says "Hello", and Bo replies "Hello"', "Hello", [True, False]),
        ('0-5s: Al says "Hello", and Bo replies "Hello"', "Hello Hello", [True, True]),
        ('0-2s: a gate\n2-5s: a guard\nAudio: he shouts "Halt"\nNegative: he says "Hi"', "Welcome", [False]),
    ],
)
def test_each_line_needs_an_utterance_of_its_own_in_its_turn(prompt, words, met):
    assert [each.outcome == "satisfied" for each in findings(prompt, words)] == met


def test_a_line_that_runs_over_is_late_though_it_starts_a_shade_early():
    assert (
        findings('1.05-1.2s: Al says "Go home"', "Go home")[0].words == "Al speaks until 2.0 s, 0.8 s late."
    )


def test_words_that_were_not_checked_are_said_to_be():
    report = checked(sound_of(tone(0), RATE), None)
    assert report.headline.startswith("Satisfied, but the spoken words were not checked")
    silent = checked(None, Scripted())
    assert (silent.outcome, silent.warnings) == (
        "cannot tell",
        ("The spoken words were not checked, since the clip has no sound.",),
    )


@pytest.mark.parametrize(
    ("name", "rate"), [("clip.mp4", 48_000), ("clip.webm", 48_000), ("clip.mkv", 22_050)]
)
def test_a_file_s_sound_is_in_step_with_its_picture(tmp_path, name, rate):
    write_clip(tmp_path / name, np.zeros((81, 16, 16, 3), np.uint8), tone(2.7, rate=rate)[0], rate)
    for start in (0, 1):
        samples = np.concatenate(list(open_footage(tmp_path / name, trim=(start, 0)).sound()))
        assert Scripted().words(samples)[0].start == pytest.approx(2.7 - start, abs=0.06)


@pytest.mark.parametrize("at", [19.6, 24.6, 29.6, 47])
def test_a_line_is_heard_once_wherever_it_falls_in_a_long_clip(at):
    report = checked(sound_of(tone(at, 50), RATE), Scripted(), f"{at}-{at + 1}s: {LINE}", 801)
    assert (report.outcome, [word.text for word in report.heard]) == ("satisfied", [" Halt,", " friend."])


def test_memory_is_flat_at_ten_times_the_length(tmp_path):
    def peak(seconds):
        path = tmp_path / f"{seconds}.mp4"
        write_clip(
            path, np.zeros((4 * seconds + 1, 96, 160, 3), np.uint8), tone(2.7, seconds)[0], RATE, fps=4
        )
        labels = FileLabeller('{"%s": "%s"}' % (LINE.replace('"', '\\"'), "1" * (4 * seconds + 1)))  # noqa: UP031
        tracemalloc.start()
        assert check(
            open_footage(path), Spec.parse(f"throughout: {LINE}"), labels, listener=Scripted()
        ).satisfied
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert peak(600) < 2 * peak(60)
