"""A run's tables, plots and page."""
