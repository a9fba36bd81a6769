"""What steering costs in time and memory."""
