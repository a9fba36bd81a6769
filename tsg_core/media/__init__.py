"""Reading, writing and drawing videos."""
