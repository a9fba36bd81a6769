"""What a prompt says: which words a concept may be bound to, and whether it speaks of time at all."""

import re
import unicodedata

from ...errors import TSGError

MAX_PROMPT = 4000  # characters, which is more than Wan's text encoder reads
ADD_TIMING = (
    'Say when things happen, as in "a dog sits, then stands" or "a cat appears after 2 seconds", '
    "or write the spec yourself."
)

# Scripts that put no space between words, and Korean, which joins particles to them.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W_{_UNSPACED}]"
_MAX_UNSPACED = 4

_TIME_WORDS = """
    then next later afterwards? after before until till once when eventually finally initially suddenly soon
    meanwhile subsequently followed throughout always never whole entire halfway midway midpoint partway
    half thirds? quarters? fifths? first(?!-person) second(?!-hand) seconds secs? last final ends? ending
    starts? starting begins? beginning again
    puis ensuite après avant secondes? luego después antes segundos? depois então poi dopo secondi
    dann danach zuerst sekunden? затем потом сначала после секунд\\w*
"""
_CHANGE_WORDS = """
    (?:re|dis)?appear(?:s|ing|ed) (?:arriv|emerg|becom|chang)(?:es|ing) vanish(?:es|ing)
    (?:enter|exit|join|return|depart|transform|morph|transition)(?:s|ing) replace[sd] switches
    (?<!\\bthe\\s)leaves(?=\\s(?:the|a|his|her|its)\\b|\\.|$) turns(?!\\s(?:left|right|around)) turning\\sinto
    (?:walks|runs|flies|comes|drives|swims|steps)\\s(?:in(?=[.,]|$)|into|out|away|off)
"""
_UNSPACED_CUES = """
    然后 然後 随后 隨後 接着 接著 之后 之後 之前 最后 最後 首先 起初 开始 開始 突然 直到 始终 全程 前半 后半 後半 出现 出現
    消失 离开 離開 变成 變成 变为 秒 それから その後 次に 最初 現れ 消え 그다음 다음에 처음 나타나 사라지
"""
_SECONDS = r"\d\s*(?:seconds?|secs?)\b|(?<![\d'’])(?!\d0s)\d\d?(?:\.\d+)?\s?s\b|\d\s*[秒초]|\b0:\d\d"
_TIMING = re.compile(
    rf"\b(?:{'|'.join((_TIME_WORDS + _CHANGE_WORDS).split())})\b|{'|'.join(_UNSPACED_CUES.split())}|{_SECONDS}"
)
_CLOCK = re.compile(rf"{_SECONDS}|秒|секунд|\b(?:seconds|secondes?|segundos?|secondi|sekunden?)\b|\bthe \w+ second\b")
_SHARE = re.compile(r"%|\b(?:percent|quarters?|fifths?)\b")

# These name nothing that a frame could show.
_EMPTY_WORDS = """
    a an the this that these those it its he she his her him they them their we who which there itself herself
    himself and or but nor either neither both so as if of in on at to for from by with into onto through during
    is are was were be been being has have had does do not no nothing all only just also still now while
    one two three middle start end opening rest clip video shot frame scene camera stays remains s t
"""
_EMPTY = re.compile("|".join((_EMPTY_WORDS + _TIME_WORDS + _CHANGE_WORDS).split()) + r"|\d+s?")


class NoTiming(TSGError):
    """The prompt does not say when anything happens."""


def fold(text: str) -> str:
    """The form in which words are compared."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("_", " ").replace("’", "'").lower().split())


def has_timing(prompt: str) -> bool:
    return bool(_TIMING.search(fold(prompt)))


def gives_seconds(prompt: str) -> bool:
    return bool(_CLOCK.search(fold(prompt)))


def gives_shares(prompt: str) -> bool:
    """Whether it divides the clip in a way that equal stages may not."""
    return bool(_SHARE.search(fold(prompt)))


def contains(text: str, words: str) -> bool:
    """Whether the words stand whole in the text, as steering needs them to."""
    wanted = fold(words)
    before = f"(?<!{_LETTER})" if re.match(_LETTER, wanted[:1]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, wanted[-1:]) else ""
    return any(c.isalnum() for c in wanted) and bool(re.search(before + re.escape(wanted) + after, fold(text)))


def candidates(prompt: str) -> list[str]:
    """The prompt's words and pairs of words that could name a concept."""
    text = fold(prompt)
    found: list[str] = []
    for run in re.findall(rf"[{_UNSPACED}]+", text):
        found += (run[i : i + n] for i in range(len(run)) for n in range(1, _MAX_UNSPACED + 1))
    for clause in re.findall(rf"(?:{_LETTER}|[\u0300-\u0dff ])+", text):
        words = [None if _EMPTY.fullmatch(word) else word for word in clause.split()]
        found += filter(None, words)
        found += (f"{a} {b}" for a, b in zip(words, words[1:], strict=False) if a and b)
    return list(dict.fromkeys(found))


def require_timing(prompt: str) -> None:
    """Refuses without asking a model, since small ones invent a timeline for anything."""
    if not prompt.strip():
        raise TSGError("The prompt is empty. Describe the video, and when things happen in it.")
    if len(prompt) > MAX_PROMPT:
        raise TSGError(f"The prompt has {len(prompt):,} characters, and the limit is {MAX_PROMPT:,}. Shorten it.")
    if not has_timing(prompt):
        raise NoTiming(f"The prompt has no timing words, so no spec was written. {ADD_TIMING}")
    if not candidates(prompt):
        raise TSGError("The prompt names nothing that a frame could show. Say what is in the video.")


