"""Whether and how prose speaks of time, judged from a list of words."""

import re

from .folding import fold

_WORDS = """
    then later afterwards? after before until till once when eventually finally initially suddenly soon
    meanwhile subsequently followed throughout always never halfway midway midpoint partway again twice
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
_THIRDS = re.compile(r"\bthirds?\b(?![- ]person)|\bthree equal\b")
_HALVES = re.compile(r"\b(?:half(?!-)|halves|halfway|midway|midpoint|two equal)\b")
_CUES = re.compile(rf"\b(?:{'|'.join([*_WORDS.split(), *_PHRASES])})\b|{'|'.join(_UNSPACED_WORDS.split())}")


def gives_seconds(prompt: str) -> bool:
    return bool(_SECONDS.search(fold(prompt)))


def gives_shares(prompt: str) -> bool:
    """Whether it divides the clip in a way that equal stages may not."""
    return bool(_SHARES.search(fold(prompt)))


def equal_parts(prompt: str) -> int | None:
    """2 or 3, if it speaks of halves or of thirds and of no other division."""
    text = fold(prompt)
    thirds, halves = (bool(words.search(text)) for words in (_THIRDS, _HALVES))
    return None if thirds == halves or gives_shares(prompt) or gives_seconds(prompt) else 2 + thirds


def has_timing(prompt: str) -> bool:
    return gives_seconds(prompt) or any(cues.search(fold(prompt)) for cues in (_CUES, _HALVES, _THIRDS))
