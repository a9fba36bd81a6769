"""Labels the frames of a clip and judges them against a spec (Appendices A, D and E.6)."""
