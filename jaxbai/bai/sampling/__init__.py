"""The two ways of producing a stage's estimates. They have the same distribution."""
