"""One adapter for each family of models: it finds the text attention and the frames."""
