"""Finds the faulty line: a line is a suspect if one small edit there makes the checks pass."""
