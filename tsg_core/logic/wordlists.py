"""The little that the grammar knows of English words."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A name that held one of these would swallow part of the timing.
NEVER_IN_NAMES = _words("""
    after again always appear appears are arrives before briefly can did disappear disappears during enters
    eventually ever except followed if is isn't just later meanwhile must never no only onward onwards rarely
    seconds secs should since sometime sometimes soon suddenly then thrice throughout till times twice unless
    vanishes was were when whenever while
""")
NEVER_LAST = _words("""
    a about absent almost an around at between but by each early every exactly first for from gone halfway
    hidden last late mostly near nearly of often once outside s sec second than the to visible within without
""")
PARTICLES = _words("""
    about above across along apart around at away back behind below beside by down for from in inside into
    near of off on onto open out outside over past shut through to toward towards under up with
""")
# After one of these, a word that ends in s is a plural.
DESCRIBING = _words("""
    a an autumn big black blue bright broken brown cold colorful colourful dark dry eight fallen few five four
    fresh frozen giant glass gold golden gray green grey heavy her his hot huge its large little long loud
    many metal more my neon new nine old orange our pale paper pink purple red seven several short silver six
    small soft some spring summer tall ten the their three tiny two wet white wild winter wooden yellow young
""")
# These are verbs too, but in a prompt they are more often things.
PLURAL_NOUNS = _words("""
    balloons bars beams bears birds blocks boats books boots bubbles buildings candles cars cats clouds dogs
    doors drops ducks eyes fireworks flames flowers gardens glasses hands horses houses kittens lamps lanterns
    lights lines marks mittens mountains petals plants prizes rays rings rocks shadows shoes signs sparks
    stairs stars steps stones tracks trails trains trees waves wheels windows wings wipers
""")
VERBS = _words("""
    accelerate appear approach arrive ascend attack awaken bark become begin bend bite blink bloom blow boil
    bolt bounce bow brake break breathe brighten burn burrow burst catch change charge chase cheer clap climb
    close collapse come cook cough cower crash crawl creep cross crumble cry cut dance darken dart dash
    deflate depart descend detonate die dig dim disappear disintegrate dissolve dive do dodge draw drift drink
    drive drop eat emerge end enter erode erupt escape evaporate exit expand explode fade fall fight fill
    finish flash flee flicker flip float flow fly follow freeze frown gallop get give glance glide glimmer
    glow go grab grow hatch have hide hit hop hover howl hug ignite inflate jog join jump kick kiss knead
    kneel knock land laugh leak lean leap leave lick lie lift look lunge make march meet melt meow morph move
    nap nod open overtake pass pause perch pick play plunge pop pounce pour pull push put race raise reach
    read reappear remain rest retreat return reveal ride rise roar roll rotate run rush sail say scatter
    scream scurry set shake shatter shine shoot shout show shrink shut sing sink sit sleep slide slip smile
    sneeze soar sparkle speak speed spill spin splash sprint sprout stand stare start stay stop stretch strike
    stroll stumble surface swerve swim swing switch swoop take talk teleport throw topple transform trot
    tumble turn twinkle twirl unfold vanish wag wait wake walk wander watch wave whistle wilt wink wither
    write yawn zigzag zoom
""")
_IRREGULAR = """
    man men, woman women, child children, person people, foot feet, tooth teeth, goose geese, mouse mice,
    leaf leaves, wolf wolves, knife knives, loaf loaves, shelf shelves, scarf scarves, calf calves, elf elves,
    go goes went gone, run ran, sit sat, stand stood, fall fell fallen, fly flew flown, swim swam,
    eat ate eaten, drink drank, ride rode, rise risen, sing sang, sleep slept, break broke broken,
    throw threw thrown, catch caught, grow grew grown, blow blew, drive drove, freeze froze frozen, sink sank,
    spin spun, come came, hold held, hide hid hidden, shake shook, speak spoke, take took, write wrote,
    draw drew, lie lying, die dying
"""
_BASES = {word: group.split()[0] for group in _IRREGULAR.split(",") for word in group.split()}
_NOT_INFLECTED = _words("""
    bring building ceiling cling during earring evening feed glasses goods herring morning need news pudding
    seed shorts sling speed spring sting string swing thing wedding weed wicked woods
""")


def stems(word: str) -> set[str]:
    """The words of which this lower-case word may be a form, itself included."""
    found = {word, _BASES.get(word, word)}
    if word in _NOT_INFLECTED:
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
