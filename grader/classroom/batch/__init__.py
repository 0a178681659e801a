"""Grades a whole class, and keeps its results in a folder. Start reading at run.py."""
