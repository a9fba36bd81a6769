"""Questions about a whole clip, with Temporal Activation Injection (TAI; arXiv 2610.01595)."""
