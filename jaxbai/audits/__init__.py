"""From a file to a report on how much corruption each learner withstands on it."""
