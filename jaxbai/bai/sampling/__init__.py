"""The ways of producing a stage's estimates. Plain and fast ones have the same distribution."""
