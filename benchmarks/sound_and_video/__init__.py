"""Tiny LTX-2 and MiniMax H3 models on the testbed's world: training them, and scoring the steering."""
