"""The words that someone speaks: those in `<d>…</d>`, and those quoted beside a verb or a name."""

import re
from dataclasses import dataclass

from ..logic.formula import Span
from .beats.labels import description, negative
from .beats.markers import has_words
from .beats.reader import Prompt, plain

_VERBS = """
    says? said saying speaks? spoke speaking ask(?:s|ed|ing)? repl(?:ies|ied|ying) (?:answer|respond)(?:s|ed)
    (?:shout|yell|scream|exclaim|call|growl|whisper|murmur|mutter|plead|warn)(?:s|ed|ing) cries cried tells
    (?:announce|declare|narrate)[sd] sing(?:s|ing) (?:adds|continues|barks)(?=[,:]) dice dit sagt diz говорит
    dialog(?:ue)? voice-?over narrat(?:or|ion) vo
"""
_SPEAKS = rf"(?P<verb>\b(?:{'|'.join(_VERBS.split())})\b|[说說喊问問]道?|台词|臺詞|对白|旁白|セリフ|대사)"
_QUOTED = re.compile(
    r"<d>\s*(?:\[(?P<language>[^\]]{1,20})\])?(?P<tagged>[^<]*)</d>"
    r'|"(?:dialog(?:ue)?|speech|voice_?over|narration)" ?: ?"(?P<field>[^"]*)"?'
    r'|",\s*(?="\w+" ?:)'  # between two fields of JSON, so that quotation marks stay in step
    r"|[\"“「『](?P<double>[^\"“”」』]*)[\"”」』]|(?<![\w\"])['‘](?P<single>.{1,400}?)['’](?!\w)",
    re.IGNORECASE,
)
_CLAUSE = r"[^.!?;。\"”\n]"
_VERB_BEFORE = re.compile(rf"(?P<before>{_CLAUSE}{{0,80}}){_SPEAKS}{_CLAUSE}{{0,80}}\Z", re.IGNORECASE)
_VERB_AFTER = re.compile(
    rf",? (?P<before>(?:\w+ ){{0,3}}){_SPEAKS}|[とって]{{1,2}}[言叫話]|라고", re.IGNORECASE
)
_NAME_BEFORE = re.compile(
    r"(?:^|(?<=[.!?;。\"”]))\W{0,4}(?P<before>[A-Z]\w*(?: \w+)?)(?: \([^()]{1,40}\))?: ?\Z", re.M
)
_WRITING = (
    r"\b(?:text|sign|title|caption|subtitle|label|logo|banner|screen|poster|note|slogan|overlay)s?\b|字幕"
)
# The writing is the subject of its clause, or stands just before `saying`.
_WRITTEN = re.compile(rf"^\W*(?:\S+ ){{0,2}}(?:{_WRITING})|(?:{_WRITING}|\bthat|\bwhich) ?$", re.IGNORECASE)
_NO_SPEAKER = re.compile(rf"{_WRITING}|\b(?:sound|sfx|music|audio|style|camera|theme|mood)\b", re.IGNORECASE)
_NEW_CLAUSE = re.compile(r",|\b(?:and|then|while|as|who)\b", re.IGNORECASE)
_CLAUSE_START = re.compile(rf"(?<=[.!?;。])|{_NEW_CLAUSE.pattern}", re.IGNORECASE)
_SPEAKER = re.compile(r"\W*((?:\w+ ){0,2}\w+)(?: \(S\d\))? ?")
_ONLY_SPEECH = re.compile(
    rf"(?:(?:the |an? )?(?:[a-z]+ ){{1,2}}(?:\(S\d\) )?|\w{{1,4}})?{_SPEAKS}(?: \w+ly)?(?: something\W*)+",
    re.I,
)


@dataclass(frozen=True)
class Spoken:
    words: str
    speaker: str  # empty unless a few words plainly name one
    language: str  # as H3's tag names it, if there is one
    span: Span  # with its quotation marks


def _speaker(text: str, start: int, end: int) -> str | None:
    """Who says the words that are quoted here, or "" for someone. None if they are writing, or a title."""
    reach = max(start - 160, 0)
    if verb := _VERB_BEFORE.search(text, reach, start) or _VERB_AFTER.match(text, end):
        subject = _NEW_CLAUSE.split(verb["before"] or "")[-1]
        names_writing = re.search(_WRITING, text[verb.end("verb") : start][-20:], re.IGNORECASE)
        if names_writing or ((verb["verb"] or "").lower().startswith("sa") and _WRITTEN.search(subject)):
            return None
        name = _SPEAKER.fullmatch(subject)
        return name[1] if name and (verb["verb"] or "").endswith(("s", "d")) else ""
    label = _NAME_BEFORE.search(text, reach, start)
    return label["before"] if label and not _NO_SPEAKER.search(label["before"]) else None


def dialogue_in(sentence: str) -> list[Spoken]:
    text, found = plain(sentence), list[Spoken]()
    for quote in _QUOTED.finditer(text):
        start, end = quote.span()
        group = next((name for name in ("tagged", "field", "double", "single") if quote[name]), None)
        words = " ".join(sentence[slice(*quote.span(group))].split()) if group else ""
        if not any(map(str.isalnum, words)):
            continue
        speaker = _speaker(text, start, end)
        goes_on = found and not has_words(text[found[-1].span.end : start]) and text[end : end + 1] != ":"
        if speaker is not None or group in ("tagged", "field") or goes_on:
            found.append(Spoken(words, speaker or "", quote["language"] or "", Span(start, end)))
    return found


def without_dialogue(sentence: str) -> str:
    for spoken in reversed(dialogue_in(sentence)):
        sentence = f"{sentence[: spoken.span.start].rstrip(' :：,')} something. {sentence[spoken.span.end :]}"
    return " ".join(sentence.split())


def is_only_speech(sentence: str) -> bool:
    """Whether it says nothing but who speaks."""
    return bool(dialogue_in(sentence) and _ONLY_SPEECH.fullmatch(without_dialogue(sentence)))


def silenced(sentence: str) -> str:
    """Without the clauses in which someone speaks. It may be empty."""
    for spoken in reversed(dialogue_in(sentence)):
        text, (start, end) = plain(sentence), spoken.span
        if verb := _VERB_AFTER.match(text, end):
            rest = re.match(rf"{_CLAUSE}*.?", text[verb.end() :])
            end = verb.end() + (rest.end() if rest else 0)
        else:
            lead = _VERB_BEFORE.search(text, 0, start)
            reach = lead.end("before") if lead else len(text[:start].rstrip(" :"))
            start = max((found.start() for found in _CLAUSE_START.finditer(text, 0, reach)), default=0)
        sentence = f"{sentence[:start].rstrip()} {sentence[end:].lstrip('.,; ')}"
    return " ".join(sentence.split()) if has_words(sentence) else ""


def shared_dialogue(prompt: Prompt) -> list[Spoken]:
    """What is spoken in no beat, leaving out a negative prompt and H3's other fields."""
    text = plain(prompt.text)
    start, end = description(text)
    for span in (*(beat.span for beat in prompt.beats), negative(text)):
        text = text[: span.start] + "\n" * (span.end - span.start) + text[span.end :]
    return dialogue_in(text[start:end])
