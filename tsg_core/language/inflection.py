"""The forms that an English word may take."""

from .words import IRREGULAR, NOT_INFLECTED

_BASES = {word: group.split()[0] for group in IRREGULAR.split(",") for word in group.split()}


def stems(word: str) -> set[str]:
    """The words of which this lower-case word may be a form, itself included."""
    found = {word, _BASES.get(word, word)}
    if word in NOT_INFLECTED:
        return found
    if word.endswith(("ies", "ied")) and len(word) > 4:
        found.add(f"{word[:-3]}y")
    if word.endswith(("ses", "xes", "zes", "ches", "shes", "oes")):
        found.add(word[:-2])
    if word.endswith("s") and not word.endswith("ss") and len(word) > 3:
        found.add(word[:-1])
    for ending in ("ing", "ed"):
        stem = word.removesuffix(ending)
        if stem != word and len(stem) > 2:
            found |= _before_an_ending(stem)
    return found


def _before_an_ending(stem: str) -> set[str]:
    """`hopp` is hop and `hop` is hope, so that staring is never a form of star."""
    if stem[-1] == stem[-2]:
        return {stem, stem[:-1]}
    vowels = [index for index, letter in enumerate(stem) if letter in "aeiou"]
    would_double = vowels == [len(stem) - 2] and stem[-1] not in "wxy"
    return {f"{stem}e"} if would_double else {stem, f"{stem}e"}


def ends_in_s(word: str) -> bool:
    """As a plural does, or a verb after he or she. "glass" and "bus" do not."""
    return len(word) > 1 and word.endswith("s") and word[-2] not in "su'’"


def is_form_of(word: str, verbs: frozenset[str]) -> bool:
    """In the present tense. A past participle describes a state, as in "a closed door"."""
    return (word in verbs or word.endswith(("s", "ing"))) and not verbs.isdisjoint(stems(word))
