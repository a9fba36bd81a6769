"""The editor's server side: a spec as a view to draw, and gestures on that view as edits to its text."""
