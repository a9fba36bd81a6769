"""The lists of English words that the pack reads by. Words about time are with the rules that read them."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = _words("a an the")
BEFORE_A_NAME = ARTICLES | _words("both either any")  # dropped from its front
DETERMINERS = ARTICLES | _words("one two three four several some many another its his her their")
COUNTED = _words("the no one two three four five many several")
INDEFINITE = _words("a an any some someone somebody something")
PRONOUNS = _words("it he she they")
PEOPLE = _words("people children men women")  # plurals with no s
BE_OR_HAVE = _words("is are was were has have")
CLAUSE_JOINERS = _words("and or but then while as when until before after because so")
# What may close a verb, as in "walks in", and what starts something new, as in "walks into the kitchen".
VERB_PARTICLES = _words("in out on off up down by past over around away back")
LINKS = PRONOUNS | _words("""
    of at to into onto from with without for through across along toward towards under above below behind
    beside between near next inside outside against among beneath during like that which who whose where him
    them
""")
FILLERS = ARTICLES | _words("is are who that which of in on at to with and its")
# These deny a thing, so no name may hold one. So does any word that ends in n't.
NEGATIONS = _words(
    "avoid cannot cant doesnt dont exclude hide neither never no nor not omit remove without wont"
)
NOBODY = _words("nobody none noone nothing")
# A name that held one of these would swallow part of the timing.
NEVER_IN_NAMES = _words("""
    after again always appear appears are arrives before briefly can did disappear disappears during enters
    eventually ever except followed if is just later meanwhile must only onward onwards rarely
    seconds secs should since sometime sometimes soon suddenly then thrice throughout till times twice unless
    vanishes was were when whenever while
""")
NEVER_LAST = _words("""
    a about absent almost an around at between but by each early every exactly first for from gone halfway
    hidden invisible last late least missing most mostly near nearly of often once outside s sec second than
    the to visible within
""")
PREPOSITIONS = _words("""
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
PLURAL_NOUNS = _words("drops waves")
# What may stand before the range of a timed sentence, as in `Shot 1 (0-2s): a boy runs`.
LABELS = _words("act beat clip cut ending intro opening outro panel part phase scene segment shot stage step")
# Verbs that one frame cannot show. Those of the first list are seldom nouns or adjectives too.
PURE_MOVEMENTS = _words("blink climb collapse dance explode jump leap rotate run swim walk")
MOVEMENTS = PURE_MOVEMENTS | _words("""
    approach bounce catch clap close crawl dive drive drop fall fly gallop grab hop kick land lift melt move
    nod open pick pour pull push raise rise roll shake shatter sink slide spin swing throw toss turn wave
""")
VERBS = MOVEMENTS | _words("""
    accelerate appear arrive ascend attack awaken bark become begin bend bite bloom blow boil bolt bow brake
    break breathe brighten burn burrow burst change charge chase cheer come cook cough cower crash creep cross
    crumble cry cut darken dart dash deflate depart descend detonate die dig dim disappear disintegrate
    dissolve do dodge draw drift drink eat emerge end enter erode erupt escape evaporate exit expand fade
    fight fill finish flash flee flicker flip float flow follow freeze frown get give glance glide glimmer
    glow go grow hatch have hide hit hover howl hug ignite inflate jog join kiss knead kneel knock laugh leak
    lean leave lick lie look lunge make march meet meow morph nap overtake pass pause perch play plunge pop
    pounce put race reach read reappear remain rest retreat return reveal ride roar rush sail say scatter
    scream scurry set shine shoot shout show shrink shut sing sit sleep slip smile sneeze soar sparkle speak
    speed spill splash sprint sprout stand stare start stay stop stretch strike stroll stumble surface swerve
    switch swoop take talk teleport topple transform trot tumble twinkle twirl unfold vanish wag wait wake
    wander watch whistle wilt wink wither write yawn zigzag zoom
""")
POSTURES = BE_OR_HAVE | _words("wears holds sits stands lies")
BEFORE_A_NOUN = ARTICLES | _words("of with in on at by and some two three many no under near his her its")
# These would be false of the same frames played backwards.
DIRECTIONS = _words("""
    into out onto off up down left right away toward towards back backs backward backwards forward forwards
    clockwise anticlockwise counterclockwise
""")
ONE_WAY_VERBS = _words("open close enter leave rise fall arrive approach grow shrink melt land sink")
IRREGULAR = """
    man men, woman women, child children, person people, foot feet, tooth teeth, goose geese, mouse mice,
    leaf leaves, wolf wolves, knife knives, loaf loaves, shelf shelves, scarf scarves, calf calves, elf elves,
    go goes went gone, run ran, sit sat, stand stood, fall fell fallen, fly flew flown, swim swam,
    eat ate eaten, drink drank, ride rode, rise risen, sing sang, sleep slept, break broke broken,
    throw threw thrown, catch caught, grow grew grown, blow blew, drive drove, freeze froze frozen, sink sank,
    spin spun, come came, hold held, hide hid hidden, shake shook, speak spoke, take took, write wrote,
    draw drew, lie lying, die dying
"""
NOT_INFLECTED = _words("""
    bring building ceiling cling during earring evening feed glasses goods herring morning need news pudding
    seed shorts sling speed spring sting string swing thing wedding weed wicked woods
""")


# These name nothing that a frame could show.
NAMING_NOTHING = (
    ARTICLES
    | PRONOUNS
    | BE_OR_HAVE
    | _words("""
    this that these those its her his him them their we who which there itself herself himself and or but nor
    either neither both so as if of in on at to for from by with into onto through during be been being had do
    does not no none nothing all only just also still now while then later after afterwards before until till
    once when eventually finally initially suddenly soon throughout always never halfway midway midpoint again
    one two three first second seconds third thirds last final next middle half quarter entire start starts
    begin begins beginning end ends opening rest clip video shot frame scene camera stays remains appears
    reappears disappears arrives enters leaves exits followed twice visible alone joins returns becomes turns
    s t
""")
)
