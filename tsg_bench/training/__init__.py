"""The recipes that made the tiny models and their students."""
