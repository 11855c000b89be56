"""Learners for the best-arm game, one to a file."""
