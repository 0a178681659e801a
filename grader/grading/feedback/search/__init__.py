"""Finds the faulty line: a line is suspect if one small edit there makes the checks pass."""
