"""The dueling learners, one in each file."""
