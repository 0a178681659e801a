"""Grades variables and imported tests, on one run of the whole notebook. Start at `grading.py`."""
