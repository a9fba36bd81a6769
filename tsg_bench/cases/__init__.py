"""The prompts and specs that real models are scored on."""
