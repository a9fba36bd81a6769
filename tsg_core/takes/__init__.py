"""Finished takes: redrawing a span of one, joining several, and keeping a night's worth."""
