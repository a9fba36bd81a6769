"""Whether a prompt speaks of time. No model is asked, since small ones invent a timeline for anything."""

import re

from ..errors import TSGError
from .words import candidates, fold

MAX_PROMPT = 4000  # characters, which is more than Wan's text encoder reads
ADD_TIMING = (
    'Say when things happen, as in "a dog sits, then stands" or "a cat appears after 2 seconds", '
    "or write the spec yourself."
)

_WORDS = """
    then later afterwards? after before until till once when eventually finally initially suddenly soon
    meanwhile subsequently followed throughout always never halfway midway midpoint partway again
    starts begins? ends replace[sd] switches vanish(?:es|ing)
    (?:re|dis)?appear(?:s|ing|ed) (?:arriv|emerg|becom|chang)(?:es|ing)
    (?:enter|exit|join|return|depart|transform|morph|transition)(?:s|ing)
    puis ensuite après avant luego después antes depois então poi dopo dann danach zuerst
    затем потом сначала после
"""
_UNSPACED_WORDS = """
    然后 然後 随后 隨後 接着 接著 之后 之後 之前 最后 最後 首先 起初
    开始 開始 突然 直到 始终 全程 前半 后半 後半 出现 出現 消失 离开 離開 变成 變成 变为
    それから その後 次に 最初 現れ 消え 그다음 다음에 처음 나타나 사라지
"""
_PART = "(?:first|second|third|fourth|fifth|middle|last|final|opening|closing|other|remaining|next)"
_CLIP = "(?:clip|video|shot|take|scene|way|time)"
# Words that tell the time only in these phrases: not in "third-person" or "autumn leaves on a street".
_PHRASES = (
    rf"{_PART} (?:half|third|quarter|fifth|frame)s?",
    rf"(?:half|middle|thirds?|quarters?|fifths?) (?:of the {_CLIP}|in)",
    rf"(?:whole|entire) {_CLIP}",
    rf"(?:the (?:start|beginning|end)|first|last)(?: of the {_CLIP}|(?![\w-]| of\b| person))",
    r"(?:two|three|four) (?:equal )?(?:parts|acts|beats|stages|phases|moments|thirds|halves)",
    r"next(?! to\b| door)|start to finish|half time|ending (?:up|with)",
    r"(?<!\bthe )leaves(?= (?:the|a|his|her|its)\b|\.|$)",
    r"turns(?! (?:left|right|around|his|her|its|the|a)\b)|turning into",
    r"(?:walks|runs|flies|comes|drives|swims|steps) (?:in(?=[.,]|$)|into|out|away|off)",
)
# Not a decade ("70s"), and not the clip's own length ("a 5 second video").
_AMOUNT = r"(?<![\d'])(?![2-9]0s)\d\d?(?:\.\d+)? ?(?:s|secs?|second|seconds)"
_SECONDS = re.compile(
    rf"(?:{_AMOUNT}|\bseconds|(?:\bone|\b{_PART}|\d(?:st|nd|rd|th)) second)\b(?! {_CLIP}| long)"
    r"|\b0:\d\d|秒|\d초|секунд|\b(?:secondes|segundos|secondi|sekunden)\b"
)
_SHARES = re.compile(r"%|\b(?:percent|quarters?|fifths?)\b")
_CUES = re.compile(rf"\b(?:{'|'.join([*_WORDS.split(), *_PHRASES])})\b|{'|'.join(_UNSPACED_WORDS.split())}")


class NoTiming(TSGError):
    """The prompt does not say when anything happens."""


def gives_seconds(prompt: str) -> bool:
    return bool(_SECONDS.search(fold(prompt)))


def gives_shares(prompt: str) -> bool:
    """Whether it divides the clip in a way that equal stages may not."""
    return bool(_SHARES.search(fold(prompt)))


def has_timing(prompt: str) -> bool:
    return gives_seconds(prompt) or bool(_CUES.search(fold(prompt)))


def require_timing(prompt: str) -> None:
    if not prompt.strip():
        raise TSGError("The prompt is empty. Describe the video, and when things happen in it.")
    if len(prompt) > MAX_PROMPT:
        raise TSGError(f"The prompt has {len(prompt):,} characters; the limit is {MAX_PROMPT:,}. Shorten it.")
    if not has_timing(prompt):
        raise NoTiming(f"The prompt has no timing words, so no spec was written. {ADD_TIMING}")
    if not candidates(prompt):
        raise TSGError("The prompt names nothing that a frame could show. Say what is in the video.")
