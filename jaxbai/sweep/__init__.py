"""From a grid of games to stored trials, and back to tables."""
