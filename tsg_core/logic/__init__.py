"""The spec language: syntax, verdicts, the score and satisfiability."""
