"""The labels that give a prompt its structure: `Shot 2`, `Audio:` and MiniMax H3's fields."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...logic.formula import Span
from ..words import LABELS

# With a time beside it, any word is a label. Without one, only these tell a shot from `Image 2`.
_CUTS = """
    shot cut plan plano toma tomada inquadratura einstellung schnitt aufnahme ujęcie záběr çekim кадр план
    لقطة اللقطة ช็อต 镜头 鏡頭 分镜 分鏡 镜 カット ショット 샷 컷
"""
_SCENES = """
    sequence scène séquence escena cena scena szene scéna jelenet kohtaus scen sahne adegan cảnh σκηνή сцена
    эпизод مشهد المشهد صحنه סצנה दृश्य ฉาก 场景 場景 片段 画面 畫面 幕 段 场 シーン 場面 장면 씬
"""
_SHOTS = LABELS.union(_CUTS.split(), _SCENES.split())
_NO_SHOTS = """
    audio character element figure image img layer option person photo picture prompt ref reference rule
    speaker style subject variation version video voice 角色 人物 图 图片 参考图 主体
"""
_COUNTS = (
    "one two three four five six seven eight nine ten eleven twelve",
    "i ii iii iv v vi vii viii ix x xi xii",
    "一 二 三 四 五 六 七 八 九 十 十一 十二",
    "a b c d e f g h",
)
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_NUMBERS = {word: n for row in (*_COUNTS, _ORDINALS) for n, word in enumerate(row.split(), 1)}
LAST = -1  # the number of `Final shot`

_WORD = r"(?:[^\W\d_]|[\u0900-\u0e7f]){1,16}"  # these scripts' vowel signs are no letters to `re`
_HAN_NUMBER = r"\d\d?|十?[一二三四五六七八九]|十"
LABEL = (
    rf"(?:第 ?(?P<han>{_HAN_NUMBER}) ?[个個]?(?P<han_word>[^\W\d_秒]{{1,2}})"
    rf"|(?P<ordinal>{_ORDINALS.replace(' ', '|')}|final|last) (?P<noun>{'|'.join(sorted(LABELS))})"
    rf"|(?P<word>{_WORD}?)(?:[ _]?#?(?P<number>{_HAN_NUMBER})(?!\d|\.\d)"
    rf"| (?P<count>{'|'.join(' '.join(_COUNTS).split())})\b))"
)
ANY_LABEL = re.sub(r"\?P<\w+>", "?:", LABEL)  # for use beside other groups

_SOUND = """
    audio sound sounds soundscape soundtrack sfx music bgm score ambience ambient voiceover narration
    ton son sonido som musik música musique звук музыка
    音效 音频 音頻 音乐 音樂 声音 配乐 背景音乐 音声 音楽 오디오 음악 소리
"""
_NEGATIVE = "negative negatives avoid exclude negativo negativ 负面 负面提示词 反向提示词 禁止 ネガティブ"
_CLOSING = f"""{_SOUND} {_NEGATIVE}
    style look aesthetic mood tone atmosphere lighting camera cinematography palette color colour grade
    constraints restrictions rules requirements notes note important consistency
    overall global technical quality vfx resolution format duration aspect keywords
    stil estilo stile стиль 风格 風格 整体风格 约束 要求 画质 スタイル 스타일
"""
_KEY = re.compile(
    r"(?:^|(?<=[.!?;。\"”)]))[^\w\n\"”)]{0,8}(?P<key>[^\W\d_][^\d\n:.,;!?。*\])]{0,30})(?::|\]|\*\*|$)", re.M
)
_SHOTS_FIELD = re.compile(
    r"(?:integrated[_ ]multimodal[_ ]|detailed_)description[*\"]{0,2} ?:", re.IGNORECASE
)
_LATER_FIELD = re.compile(r"(?:overall[_ ]soundscape|non[-_ ]diegetic[_ ]music)[*\"]{0,2} ?:", re.IGNORECASE)


class Label(NamedTuple):
    word: str
    number: int

    @classmethod
    def of(cls, found: re.Match[str]) -> "Label":
        word = found["word"] or found["noun"] or found["han_word"]
        number = (found["number"] or found["count"] or found["ordinal"] or found["han"]).lower()
        return cls(word.lower(), int(number) if number.isdigit() else _NUMBERS.get(number, LAST))

    @property
    def is_shot(self) -> bool:
        return self.word in _SHOTS

    @property
    def is_cut(self) -> bool:
        """A new shot starts with a cut. A new scene or step need not."""
        return self.word in _CUTS.split()

    @property
    def may_be_shot(self) -> bool:
        return self.word not in _NO_SHOTS.split()


class Key(NamedTuple):
    """`Audio:`, `[Style]` or a heading."""

    start: int
    words: tuple[str, ...]

    @property
    def closes(self) -> bool:
        """Whether it is one that speaks of the whole clip."""
        return not {self.words[0], self.words[-1]}.isdisjoint(_CLOSING.split())


def keys_in(text: str, span: Span) -> Iterator[Key]:
    for found in _KEY.finditer(text, *span):
        words = tuple(re.findall(r"\w+", found["key"].lower()))
        is_heading = found["key"].isupper() or text[found.start()] == "#"
        if len(words) <= 3 and (found.end() > found.end("key") or is_heading):
            yield Key(found.start(), words)


def sound_start(text: str, span: Span) -> int | None:
    """Where `Audio:`, `Negative:` or the like first stands in the span. What follows is no picture."""
    apart = {*_SOUND.split(), *_NEGATIVE.split()}
    return next((key.start for key in keys_in(text, span) if not apart.isdisjoint(key.words)), None)


def negative(text: str) -> Span:
    """What stands under `Negative:`, up to the next closing label. It is empty if there is none."""
    keys = [
        key
        for key in keys_in(text, Span(0, len(text)))
        if key.closes or set(key.words) & set(_NEGATIVE.split())
    ]
    for key, end in zip(keys, [*(key.start for key in keys[1:]), len(text)], strict=False):
        if set(key.words) & set(_NEGATIVE.split()):
            return Span(key.start, end)
    return Span(0, 0)


def description(text: str) -> Span:
    """The field in which an H3 prompt has its shots. In any other prompt, all of it."""
    own = _SHOTS_FIELD.search(text)
    start = own.end() if own else 0
    following = _LATER_FIELD.search(text, start)
    return Span(start, following.start() if following else len(text))
