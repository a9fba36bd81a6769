"""A small paired run that fits a time budget and a 12 GB card."""
