"""The author's API, the calls that a check makes of a student's function, and keys."""
