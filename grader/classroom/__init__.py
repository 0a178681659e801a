"""Grades a class: its people, their marks, and the platforms that the marks go to."""
