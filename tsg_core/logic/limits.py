"""Limits on the work that a formula may take, so that a stranger's workflow cannot stall a server."""

MAX_SECONDS = 1_000_000
MAX_FRAMES = 20_000
# Size is the number of (subformula, frame) pairs to evaluate; see `compiler.cost`.
MAX_SIZE = 1_000_000
MAX_SOLVER_SIZE = 600_000
MAX_CONFLICTS = 10_000
MAX_PROPAGATIONS = 1_500_000
