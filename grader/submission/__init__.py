"""From the files that a student hands in to the statements that a function needs."""
