"""TSG for diffusers' Wan and CogVideoX. `attach.add_tsg` is the entry point."""
