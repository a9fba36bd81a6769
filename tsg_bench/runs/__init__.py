"""The resumable runner that makes and judges a benchmark's clips."""
