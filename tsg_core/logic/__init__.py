"""Formulas on a grid of frames: their verdicts, scores and plans. It parses nothing, and knows no English."""
