"""The nodes that hand on a take of their own choosing, and what each carries."""

RETRY, PICK_BEST, RETAKE = "TSGRetry", "TSGPickBest", "TSGRetake"
LONG_VIDEO, TAKES = "TSGLongVideo", "TSGTakes"
SEED_SLOT = 1  # among TSG Retry's outputs
SATISFIED_SLOT = 2  # among those of every keeper
REPORT_SLOT = 4  # among those of the keepers that check

# For each kind of wire, the input that takes it and the output that gives the kept take's.
CARRIED = {
    RETRY: {"AUDIO": ("audio", 7), "LATENT": ("latent", 6), "IMAGE": ("images", 0)},
    PICK_BEST: {"AUDIO": ("audio", 7), "IMAGE": ("images", 0)},
    RETAKE: {"AUDIO": ("audio", 1), "IMAGE": ("images", 0)},
    LONG_VIDEO: {"AUDIO": ("audio", 1), "IMAGE": ("images", 0)},
}
