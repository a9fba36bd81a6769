"""Specs past each limit, for every way in: Python, the command, the nodes and the editor's route."""


def _pigeons(holes):
    """One more concept than frames, each wanted somewhere and no two together: hard to refute."""
    names = [f"c{i}" for i in range(holes + 1)]
    window = f"[0, {holes - 1}/20]"
    apart = [f"G{window} (!{a} | !{b})" for i, a in enumerate(names) for b in names[:i]]
    return "\n".join([f"F{window} {name}" for name in names] + apart)


# Each on 21 latent frames, with a word of its refusal.
OVERSIZED = {
    "length": ("G dog\n" * 4000, "20,000"),
    "brackets": ("(" * 5000 + "dog" + ")" * 5000, "nesting"),
    "negations": ("!" * 19_000 + "dog", "nesting"),
    "untils": ("a U " * 4000 + "a", "nesting"),
    "concepts": ("\n".join(f"F c{i}" for i in range(2000)), "concepts"),
    "phases": (" then ".join(["a", "b"] * 500), "phases"),
    "digits": (f"G[0, 0.{'3' * 10_000}] dog", "digits"),
    "exponent": ("G[0, 1e999999999s] dog", "exponent"),
    "size": (("G(" + "U ".join(["a "] * 40) + ")\n") * 100, "too large"),
    "phase products": (("then ".join(f"(a{i}|b|c|d|e)" for i in range(32)) + "\n") * 30, "too long"),
    "sentences": ("0-1s: a dog runs\n" * 1000, "timed sentences"),
    "visits": ("dog 4000 times", "limit"),
    "visit products": ("dog and cat and owl 16 times\n" * 600, "too long"),
    "effort": (_pigeons(14), "effort limit"),
}
