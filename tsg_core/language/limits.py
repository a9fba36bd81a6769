"""Limits on a spec's text. Far above real use, they keep a stranger's workflow from stalling a server."""

MAX_CHARACTERS = 20_000
MAX_NESTING = 64
MAX_CONCEPTS = 128
MAX_PHASES = 32  # in one `then` line
MAX_VISITS = 16  # in `bus 16 times`
MAX_SENTENCES = 64
MAX_ERRORS = 100  # lines after that many bad ones are not read
MAX_DIGITS = 30
