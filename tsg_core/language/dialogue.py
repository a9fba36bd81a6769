"""The words that someone speaks: those in `<d>…</d>`, and those quoted beside a verb of speaking."""

import re
from dataclasses import dataclass

from ..logic.formula import Span
from .beats.markers import has_words
from .beats.reader import plain

_VERBS = """
    says? said saying speaks? speaking asks? asking repl(?:ies|ying) answers responds tells? adds continues
    shout(?:s|ing)? yell(?:s|ing)? scream(?:s|ing)? cries exclaim(?:s|ing)? call(?:s|ing) barks growls
    whisper(?:s|ing)? murmur(?:s|ing)? mutter(?:s|ing)? announces declares narrates pleads sing(?:s|ing)
    dialog(?:ue)? voice-?over narrator narration vo dice dit sagt diz говорит
"""
_SPEAKS = rf"(?:\b(?:{'|'.join(_VERBS.split())})\b|[说說喊问問]道?|台词|臺詞|对白|旁白|セリフ|대사)"
_QUOTED = re.compile(
    r"<d>\s*(?:\[(?P<language>[^\]]{1,20})\])?(?P<tagged>[^<]*)</d>"
    r"|[\"“「『](?P<double>[^\"“”」』]*)[\"”」』]|(?<![\w\"])['‘](?P<single>.{1,400}?)['’](?!\w)"
)
_VERB_BEFORE = re.compile(rf"(?P<before>[^.!?;。\"”]{{0,80}}?){_SPEAKS}[^.!?;。\"”]{{0,80}}\Z", re.IGNORECASE)
_VERB_AFTER = re.compile(
    rf",? (?P<before>(?:\w+ ){{0,3}}){_SPEAKS}|[とって]{{1,2}}[言叫話]|라고", re.IGNORECASE
)
_WRITTEN = re.compile(
    r"\b(?:text|sign|title|caption|subtitle|label|logo|banner|screen|poster|note|shirt)s?\b|字幕", re.I
)
_SPEAKER = re.compile(r"\W*((?!.*\b(?:and|then|while|who)\b)(?:\w+ ){0,2}\w+)(?: \(S\d\))? ", re.IGNORECASE)
_FEW_WORDS = 3  # beside the speaker and the verb, as in "in a low voice"


@dataclass(frozen=True)
class Spoken:
    words: str
    speaker: str  # empty unless a few words plainly name one
    language: str  # as H3's tag names it, if there is one
    span: Span  # with its quotation marks


def dialogue_in(sentence: str) -> list[Spoken]:
    """Other quoted words may be text on screen, and so may those that a sign "says"."""
    text, found = plain(sentence), list[Spoken]()
    for quote in _QUOTED.finditer(text):
        start, end = quote.span()
        verb = _VERB_BEFORE.search(text, max(start - 160, 0), start) or _VERB_AFTER.match(text, end)
        goes_on = bool(found) and not has_words(text[found[-1].span.end : start])
        about = f"{verb['before'] or ''}".rsplit(",", 1)[-1] if verb else ""
        is_written = verb and _WRITTEN.search(about[-24:] + text[max(start - 24, verb.start()) : start])
        group = next(name for name in ("tagged", "double", "single") if quote[name] is not None)
        words = " ".join(sentence[slice(*quote.span(group))].split())
        if (group == "tagged" or goes_on or (verb and not is_written)) and any(map(str.isalnum, words)):
            speaker = _SPEAKER.fullmatch(about)
            found.append(
                Spoken(words, speaker[1] if speaker else "", quote["language"] or "", Span(start, end))
            )
    return found


def without_dialogue(sentence: str) -> str:
    for spoken in reversed(dialogue_in(sentence)):
        sentence = f"{sentence[: spoken.span.start].rstrip(' :：,')} something. {sentence[spoken.span.end :]}"
    return " ".join(sentence.split())


def is_only_speech(sentence: str) -> bool:
    """Whether it says little but who speaks."""
    spoken = dialogue_in(sentence)
    rest = re.sub(r"\(S\d\)|something\.", "", without_dialogue(sentence))
    return bool(spoken) and len(re.findall(r"[^\W\u3040-\u9fff]+|\w{1,2}", rest)) <= 1 + _FEW_WORDS + 2
